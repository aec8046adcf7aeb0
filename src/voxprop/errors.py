"""Errors raised on purpose. Each message is one line: the cause, then the remedy.

A message names an option as Python does, in backticks: `crop`, or `boundary="periodic"`. The
command line shows these as --crop and --boundary periodic.
"""


class InputError(ValueError):
    """The input cannot be used as given."""


class ConvergenceError(RuntimeError):
    """A solver did not reach its tolerance."""


class StepLimitError(ConvergenceError):
    """The iteration was sound, but had not reached its tolerance after the most steps allowed."""


class BreakdownError(ConvergenceError):
    """The iteration met a number that is not finite, or an operator that is not definite."""
