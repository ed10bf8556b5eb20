"""Something that the user should read, and perhaps answer."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Message:
    text: str
    is_problem: bool = False
    choices: dict[str, Callable[[], object]] = field(default_factory=dict)
    """Buttons by title: the suggested one first, and last the one that changes nothing."""
    about: object = None
    """The open series that a question is about. It is withdrawn when another becomes active."""
    topic: str = ""
    """A message takes the place of an earlier one on its topic."""

    @property
    def without_paths(self) -> str:
        """Errors begin with the file that they are about, and a path can hold a patient's name."""
        return re.sub(
            r"(^|(?<=failed\. ))(?!.* failed\. )[^\n]*?[\\/.][^\s.][^\n]*?(?=: | holds )",
            "A file",
            self.text.partition("\n")[0],
        )
