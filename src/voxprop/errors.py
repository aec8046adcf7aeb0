"""Errors raised on purpose. Each message is one line: the cause, then the remedy."""


class InputError(ValueError):
    """The input cannot be used as given."""


class ConvergenceError(RuntimeError):
    """A solver did not reach its tolerance."""
