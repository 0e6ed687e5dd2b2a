"""Failures that reach the person as one message and an exit status, never as a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class CoproverError(Exception):
    """The message names the cause and the fix."""

    exit_status = 3


class BadInput(CoproverError):
    """Something that the person gave is wrong: a file, a name, a setting, a key."""

    exit_status = 2


class EnvironmentFault(CoproverError):
    """The machine is not ready: no Lean, no sandbox, no room."""


@contextmanager
def prefixed(origin: str) -> Iterator[None]:
    """Makes a complaint about bad input begin with where that came from."""
    try:
        yield
    except BadInput as mistake:
        raise BadInput(f"{origin}{mistake}") from None
