"""What can go wrong with rules."""

from regr.errors import RegrError


class RuleError(RegrError):
    """A rule is malformed, unsafe or beyond this engine."""


class LimitError(RuleError):
    """The rules derive more than they may, as those that never end do."""


class ContradictionError(RegrError):
    """The facts break a rule or an axiom, or give one reading two values."""


class BuiltInWarning(UserWarning):
    """A built-in met values of a type that it does not apply to. As in SWRL, it then does not hold."""
