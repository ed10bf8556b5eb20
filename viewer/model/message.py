"""Something that the user should read, and perhaps answer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from algorithms.errors import explain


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
    passes: bool = False
    """For a problem that goes with the series in view, as a mere note does."""
    anonymous: str = ""
    """In place of the text while the patient's details are hidden, if the text names a file."""

    @classmethod
    def of(cls, error: BaseException, before: str = "", after: str = "", is_problem: bool = True) -> Self:
        text, anonymous = (f"{before} {explain(error, naming)} {after}".strip() for naming in (True, False))
        return cls(text, is_problem, anonymous=anonymous)
