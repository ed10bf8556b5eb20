"""The hemorrhage task's entry in the registry."""

from algorithms.pipelines.task import Method, Task

HEMORRHAGE = Task(
    name="hemorrhage",
    title="Hemorrhage on head CT",
    classes={
        "epidural": "Epidural",
        "intraparenchymal": "Intraparenchymal",
        "intraventricular": "Intraventricular",
        "subarachnoid": "Subarachnoid",
        "subdural": "Subdural",
        "any": "Any hemorrhage",
    },
    headline="any",
    methods={
        "enhanced": Method(
            "Enhanced network",
            "A ResNet-18 that classifies and outlines, with calibrated probabilities",
            "algorithms.pipelines.hemorrhage.enhanced:EnhancedPipeline",
            "algorithms.pipelines.hemorrhage.lessons:ENHANCED",
            "algorithms.pipelines.hemorrhage.enhanced_training:train_enhanced",
        ),
        "paper": Method(
            "Published pipeline",
            "Fuzzy c-means, HoG, LBP and LTP, cuckoo search and a GRU",
            "algorithms.pipelines.hemorrhage.paper:PaperPipeline",
            "algorithms.pipelines.hemorrhage.lessons:PAPER",
            "algorithms.pipelines.hemorrhage.paper_training:train_paper",
            is_published=True,
        ),
    },
    modality="CT",
    window="Brain",
    blind_spots="It does not look for infarcts, fractures, tumors or mass effect.",
    phantom="algorithms.phantoms.head:head_ct",
    concept=("50960005", "Hemorrhage"),
    prefer="algorithms.pipelines.hemorrhage.recognition:preference",
    experiments="algorithms.pipelines.hemorrhage.experiments:comparisons",
    recognise="algorithms.pipelines.hemorrhage.recognition:looks_like_head_ct",
)
