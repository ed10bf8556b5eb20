"""The tumor task's entry in the registry."""

from algorithms.pipelines.task import Method, Task

TUMOR = Task(
    name="tumor",
    title="Tumors on brain MRI",
    classes={
        "glioma": "Glioma",
        "meningioma": "Meningioma",
        "pituitary": "Pituitary",
        "no_tumor": "No tumor",
    },
    headline="no_tumor",
    methods={
        "enhanced": Method(
            "Enhanced network",
            "A ResNet-18 that outlines the lesion, and then classifies what it found",
            "algorithms.pipelines.tumor.enhanced:EnhancedPipeline",
            "algorithms.pipelines.tumor.lessons:ENHANCED",
            "algorithms.pipelines.tumor.enhanced_training:train_enhanced",
        ),
        "paper": Method(
            "Published pipeline",
            "An SC-SE DenseNet, Fire Hawk selection and a tuned XGBoost",
            "algorithms.pipelines.tumor.paper:PaperPipeline",
            "algorithms.pipelines.tumor.lessons:PAPER",
            "algorithms.pipelines.tumor.paper_training:train_paper",
            is_published=True,
        ),
    },
    modality="MR",
    window="",
    blind_spots="It knows three types on contrast T1, and may give one of them to any other lesion. "
    "It does not look for microadenomas, infarcts, bleeds or demyelination.",
    phantom="algorithms.phantoms.head:brain_mri",
    experiments="algorithms.pipelines.tumor.experiments:comparisons",
    recognise="algorithms.pipelines.tumor.recognition:looks_like_brain_mri",
    exclusive=True,
    prefer="algorithms.pipelines.tumor.recognition:preference",
)
PITUITARY = list(TUMOR.classes).index("pituitary")
