"""What can go wrong with a panel of experts."""

from regr.errors import RegrError


class ExpertError(RegrError):
    """The experts gave nothing to learn from, or their cache or saved state cannot be used."""
