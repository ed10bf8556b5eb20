"""The order of starting up: the files are read on the workers while Qt and the widgets load."""

import gc
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from viewer.ui.platform import check_platform

# A usual series is listed well within this. A large folder goes on being listed behind the window.
LISTING_SECONDS = 0.15


def launch(
    paths: Sequence[Path],
    masks: Sequence[Path],
    task: str | None,
    screenshot: Path | None,
    device: str,
    demonstrate: bool = False,
) -> None:
    # Nothing that is made while starting is garbage, and looking for some takes a tenth of the time.
    gc.disable()
    check_platform()
    from viewer.model.message import Message
    from viewer.model.workspace import Workspace

    workspace, messages = Workspace(device), list[Message]()
    workspace.told.connect(messages.append)
    if paths:
        workspace.navigator.open(paths)
    for mask in masks:
        workspace.shelf.when_editable(partial(workspace.exchange.import_file, mask))
    if demonstrate:
        from viewer.model import demonstration

        workspace.shelf.when_editable(partial(demonstration.demonstrate, workspace, task))
    elif task:
        workspace.shelf.when_editable(partial(workspace.analysis.choose_task, task))
        workspace.shelf.when_editable(workspace.warm_up)
        workspace.shelf.when_editable(workspace.analysis.run)
    workspace.jobs.deliver_until(lambda: workspace.document, LISTING_SECONDS)

    from viewer.ui.application import run

    try:
        run(workspace, messages, screenshot)
    finally:
        gc.freeze()
