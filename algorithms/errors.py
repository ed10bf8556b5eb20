"""Errors whose text is meant for the user."""


class InputError(ValueError):
    """An input is missing or can't be used. The message is a sentence that gives the cause."""


class Refused(InputError):
    """A model was given an image that it was not made for."""


def explain(error: BaseException) -> str:
    """One sentence for the user, whatever went wrong."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"Unexpected {type(error).__name__}: {error}"
