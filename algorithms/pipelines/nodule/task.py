"""The nodule task's entry in the registry."""

from algorithms.pipelines.task import Method, Organs, Task

NODULE = Task(
    name="nodule",
    title="Nodules on chest CT",
    classes={"normal": "Not a nodule", "benign": "Benign", "malignant": "Malignant"},
    headline="normal",
    methods={
        "enhanced": Method(
            "Enhanced networks",
            "A search for blobs, judged in 3D and then in three planes",
            "algorithms.pipelines.nodule.enhanced:EnhancedPipeline",
            "algorithms.pipelines.nodule.lessons:ENHANCED",
            "algorithms.pipelines.nodule.enhanced_training:train_enhanced",
        ),
        "paper": Method(
            "Published pipeline",
            "Region growing, border mending, improved LBP, sooty tern selection and a CNN-GRU",
            "algorithms.pipelines.nodule.paper:PaperPipeline",
            "algorithms.pipelines.nodule.lessons:PAPER",
            "algorithms.pipelines.nodule.paper_training:train_paper",
            is_published=True,
        ),
    },
    modality="CT",
    window="Lung",
    blind_spots="“Malignant” is learned from radiologists’ ratings, not from pathology. "
    "It does not look for nodules under 3 mm, mediastinal disease, emboli, pneumonia or effusions.",
    phantom="algorithms.phantoms.chest:chest_ct",
    concept=("27925004", "Nodule"),
    prefer="algorithms.pipelines.nodule.recognition:preference",
    experiments="algorithms.pipelines.nodule.experiments:comparisons",
    recognise="algorithms.pipelines.nodule.recognition:looks_like_chest_ct",
    exclusive=True,
    untyped="indeterminate",
    ranked_by="malignant",
    by_slice=False,
    organs=Organs("Segment the lungs", "algorithms.pipelines.nodule.chest:outline_lungs"),
)
