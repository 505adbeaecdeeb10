"""The exceptions that users are meant to see."""


class RetintError(Exception):
    """Something the user can put right. The message is one line that says what and how."""


class NotFiniteError(RetintError):
    """A model's output overflowed."""


def first_line(error: BaseException) -> str:
    """A library's complaint, cut to fit inside a one-line message."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
