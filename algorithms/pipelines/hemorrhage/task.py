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
        "paper": Method(
            "Published pipeline",
            "Fuzzy c-means, HoG, LBP and LTP, cuckoo search and a GRU",
            "algorithms.pipelines.hemorrhage.paper:PaperPipeline",
        ),
    },
    modality="CT",
    window="Brain",
    blind_spots="It does not look for infarcts, fractures, tumors, mass effect or chronic collections.",
)
