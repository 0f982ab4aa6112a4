"""A rule base as a scikit-learn classifier."""

from __future__ import annotations

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from regr.errors import RegrError
from regr.rules.examples import Bins, Cutting
from regr.rules.extraction import extract
from regr.rules.rule import Rule
from regr.rules.states import Floats, States

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise RegrError("RuleClassifier needs scikit-learn: pip install 'regr[sklearn]'.") from error


class RuleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies by rules with exceptions. Columns may hold numbers, text or missing values.

    The parameters are those of `regr.rules.extract`, with defaults for noisy data.

    Attributes:
        base_: the `RuleBase`. It may be revised, or replaced by an edited one.
    """

    def __init__(
        self,
        *,
        depth: int | None = 4,
        min_gain: float | None = 2,
        bins: Bins = 8,
        cutting: Cutting = "entropy",
        preselect: int | Literal["auto"] | None = None,
    ) -> None:
        self.depth, self.min_gain, self.bins, self.cutting, self.preselect = depth, min_gain, bins, cutting, preselect

    def fit(self, X: Any, y: Any) -> Self:
        target = getattr(y, "name", None)
        checked, y = validate_data(self, _unconverted(X), y, dtype=None, ensure_all_finite=False)
        check_classification_targets(y)
        self.classes_, classes = np.unique(y, return_inverse=True)
        states = States(X if hasattr(self, "feature_names_in_") else checked)
        self.base_ = extract(states, y, target=target if isinstance(target, str) else "class", **self.get_params())
        width = len(self.classes_)
        counts = np.bincount(self.base_.decide(states).rules * width + classes, minlength=len(self.base_) * width)
        self.counts_: dict[Rule, Floats] = dict(zip(self.base_, counts.reshape(-1, width), strict=True))
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        rules = self._fired(X)
        return self.classes_[self._concluded()][rules]

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's smoothed share of the training rows that the same rule decided."""
        rules, width = self._fired(X), len(self.classes_)
        counts = np.array([self.counts_.get(rule, np.zeros(width)) for rule in self.base_]) + 0.5 / width
        # The conclusion is always the likeliest class, so that the rules can be taken at their word.
        counts[np.arange(len(counts)), self._concluded()] = counts.max(axis=1) + 0.5
        return (counts / counts.sum(axis=1, keepdims=True))[rules]  # type: ignore[no-any-return]

    def why(self, X: Any) -> list[Rule]:
        """Return the rule that decides each row."""
        return [self.base_.rules[place] for place in self._fired(X).tolist()]

    def _fired(self, X: Any) -> NDArray[np.intp]:
        check_is_fitted(self)
        if hasattr(self, "feature_names_in_") and hasattr(X, "iloc") and len(X):
            validate_data(self, X, reset=False, skip_check_array=True)
        else:
            X = validate_data(self, _unconverted(X), reset=False, dtype=None, ensure_all_finite=False)
        rules = self.base_.decide(X).rules
        if (rules < 0).any():
            raise RegrError(f"No rule holds for row {rules.argmin()}. Give the base a `usually` rule.")
        return rules

    def _concluded(self) -> list[int]:
        places = {label: place for place, label in enumerate(self.classes_.tolist())}
        if unknown := [rule.conclusion for rule in self.base_ if rule.conclusion not in places]:
            raise RegrError(f"The base concludes {unknown[0]!r}, which is none of the classes that were fitted.")
        return [places[rule.conclusion] for rule in self.base_]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _unconverted(rows: Any) -> Any:
    """NumPy would turn the numbers in a list into text, if it also holds text."""
    return np.array(rows, dtype=object) if isinstance(rows, list | tuple) else rows
