"""The tool that points a model at a spot."""

from viewer.model.analysis import Analysis
from viewer.model.editor import Editor
from viewer.model.tools.tool import Pointer, Tool


class Examining(Tool):
    hint = "Click a spot that the search missed, to outline and classify it."

    def __init__(self, editor: Editor, analysis: Analysis) -> None:
        super().__init__(editor)
        self._analysis = analysis

    def released(self, pointer: Pointer) -> None:
        if pointer.voxel and not self.dragged:
            self._analysis.examine(pointer.point)
