"""Errors whose text is meant for the user."""

from pathlib import Path


class InputError(ValueError):
    """An input is missing or can't be used. The message is a sentence that gives the cause."""


class FileError(InputError):
    """Holds the file apart from the cause, because a path can hold a patient's name."""

    def __init__(self, file: str | Path, cause: str) -> None:
        super().__init__(file, cause)
        self.file, self.cause = file, cause

    def __str__(self) -> str:
        return f"{self.file}: {self.cause}"


class Refused(InputError):
    """A model was given an image that it was not made for."""


def explain(error: BaseException, naming: bool = True) -> str:
    """One sentence for the user, whatever went wrong. What is stored or may be projected names no file."""
    if isinstance(error, FileError) and not naming:
        if isinstance(error.__cause__, FileError):
            return explain(error.__cause__, naming)
        # Further lines list files.
        cause = error.cause.partition("\n")[0]
        return cause[:1].upper() + cause[1:]
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename and naming else f"{error.strerror}."
    may_name = not naming and any(separator in str(error) for separator in "/\\")
    return f"Unexpected {type(error).__name__}" + ("." if may_name else f": {error}")
