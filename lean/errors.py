"""Failures that reach the person as one message and an exit status, never as a traceback."""


class CoproverError(Exception):
    """The message names the cause and the fix."""

    exit_status = 3


class BadInput(CoproverError):
    """Something that the person gave is wrong: a file, a name, a setting, a key."""

    exit_status = 2


class EnvironmentFault(CoproverError):
    """The machine is not ready: no Lean, no sandbox, no room."""
