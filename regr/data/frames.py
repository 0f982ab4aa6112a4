"""Making a pandas DataFrame. pandas is an extra, and slow to import."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from regr.errors import RegrError

if TYPE_CHECKING:
    import pandas as pd


def new_frame(cells: Any, titles: Sequence[str] | None = None) -> "pd.DataFrame":
    """Return a DataFrame of some rows under `titles`, or of a dict of columns."""
    try:
        import pandas as pd
    except ImportError:
        raise RegrError("A DataFrame needs pandas: pip install 'regr[pandas]'") from None
    return pd.DataFrame(cells, columns=None if titles is None else list(titles))
