"""Failures that the user can put right. They are shown as a message, never as a traceback."""


class EdgedError(Exception):
    """The message names the cause and, where there is one, the fix."""

    exit_status = 1


class ConfigError(EdgedError):
    """A mistake in the config file."""

    exit_status = 78


class NotStartedError(EdgedError):
    """The daemon failed before any cloth was inspected."""


class UsageError(EdgedError, ValueError):
    """A mistake in a command's or a function's arguments."""

    exit_status = 2
