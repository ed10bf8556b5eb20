"""A fourth task, whole: it marks what is as dense as metal. Importing this registers it."""

from dataclasses import dataclass

import numpy as np

from algorithms.imaging.region import Region
from algorithms.pipelines.admission import refusal_unless_ct
from algorithms.pipelines.model import Model
from algorithms.pipelines.pipeline import Pipeline
from algorithms.pipelines.registry import TASKS
from algorithms.pipelines.result import Finding, numbered, slice_results
from algorithms.pipelines.stage import Shared, Stage
from algorithms.pipelines.task import Method, Task

METAL = TASKS["metal"] = Task(
    name="metal",
    title="Metal on CT",
    classes={"implant": "Implant", "any": "Any metal"},
    headline="any",
    methods={"level": Method("A threshold", "What is denser than bone", f"{__name__}:LevelPipeline")},
    modality="CT",
    window="Bone",
    blind_spots="It looks for nothing else.",
    recognise=f"{__name__}:recognise",
)
MODEL = Model("metal", "level", 0.5, {"level": np.array([2500.0])})


def recognise(volume):
    return 2.0 * (volume.voxels.max() > 2500)


@dataclass
class Study(Shared):
    volume: object
    result: object


class LevelPipeline(Pipeline):
    predict = combine = training_slices = None

    @property
    def stages(self):
        return [Stage("mark", "Marking metal", self._mark)]

    def new_study(self, compute, volume, result):
        return Study(compute, volume, result)

    def _mark(self, study, progress):
        result, geometry = study.result, study.volume.geometry
        result.settle_admission(refusal_unless_ct(study.volume, "CT"), list)
        dense = study.volume.voxels > self.model.weights["level"]
        chances = np.outer(0.1 + 0.8 * dense.any((1, 2)), [1, 1])
        result.slices, result.probabilities = (
            slice_results(geometry, 0, map(METAL.named, chances)),
            METAL.named(chances.max(0)),
        )
        if dense.any():
            result.findings = numbered(
                [Finding.measured(METAL, chances.max(0), Region.of(dense), geometry, 0)]
            )
        result.conclude(dense.any(), [])
