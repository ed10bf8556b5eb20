"""Something that the user should read, and perhaps answer."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Message:
    text: str
    is_problem: bool = False
    choices: dict[str, Callable[[], object]] = field(default_factory=dict)
    """Buttons by title, the suggested one first."""
