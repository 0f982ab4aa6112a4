"""A rule base as a scikit-learn classifier."""

from __future__ import annotations

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from regr.errors import RegrError
from regr.rules.examples import Bins, Cutting
from regr.rules.extraction import extract
from regr.rules.reasoning import NO_RULE
from regr.rules.rule import Rule
from regr.rules.states import Floats, Indices, States

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data
except ImportError as error:
    raise RegrError("RuleClassifier needs scikit-learn: pip install 'regr[sklearn]'.") from error

_SMOOTHING = 0.5  # rows, shared out among the classes


class RuleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies by rules with exceptions. Columns may hold numbers, text or missing values.

    Args:
        depth: the most conditions that a rule may have.
        min_gain: how many more rows a rule must repair than it breaks.
        bins: the most intervals for a numeric column, as for `extract`.
        cutting: how those intervals are found, as for `extract`.
        preselect: use only so many columns, the most relevant. "auto" finds the number.
        prune: drop the rules that only fit noise, where held-out rows show that this helps.
        random_state: decides which rows pruning holds out: a seed, a `RandomState`, or None for NumPy's global one.

    Attributes:
        base_: the `RuleBase`. It may be revised, or replaced by an edited one.
        counts_: how many training rows of each class each rule decided.
    """

    def __init__(
        self,
        *,
        depth: int | None = 4,
        min_gain: float | None = 2,
        bins: Bins = 8,
        cutting: Cutting = "entropy",
        preselect: int | Literal["auto"] | None = None,
        prune: bool = True,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.depth = depth
        self.min_gain = min_gain
        self.bins = bins
        self.cutting = cutting
        self.preselect = preselect
        self.prune = prune
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Extract the rules.

        Args:
            X: rows, a 2-D array or a DataFrame.
            y: each row's class.
        """
        target = getattr(y, "name", None)
        if not isinstance(target, str):
            target = "class"
        array, y = validate_data(self, _with_own_types(X), y, dtype=None, ensure_all_finite=False)
        check_classification_targets(y)
        self.classes_, class_of = np.unique(y, return_inverse=True)
        has_names = hasattr(self, "feature_names_in_")
        states = States(X if has_names else array)
        options = self.get_params()
        seed = _as_seed(options.pop("random_state"))
        self.base_ = extract(states, y, target=target, seed=seed, **options)

        class_count = len(self.classes_)
        rule_of = self.base_.decide(states).rules
        # Each pair of a rule and a class gets one number, so that one pass counts them all.
        counts = np.bincount(rule_of * class_count + class_of, minlength=len(self.base_) * class_count)
        self.counts_: dict[Rule, Floats] = dict(zip(self.base_, counts.reshape(-1, class_count), strict=True))
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's class.

        Args:
            X: rows with the columns of the training data.
        """
        rule_of = self._deciding_rules(X)
        class_by_rule: NDArray[Any] = self.classes_[self._concluded_classes()]
        return class_by_rule[rule_of]

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's smoothed share of the training rows that the same rule decided, [rows, classes].

        Args:
            X: rows with the columns of the training data.
        """
        rule_of = self._deciding_rules(X)
        unseen = np.zeros(len(self.classes_))
        counts = np.array([self.counts_.get(rule, unseen) for rule in self.base_])
        counts = counts + _SMOOTHING / len(self.classes_)
        # The conclusion is always the likeliest class, so that the rules can be taken at their word.
        counts[np.arange(len(counts)), self._concluded_classes()] = counts.max(axis=1) + _SMOOTHING
        shares: Floats = counts / counts.sum(axis=1, keepdims=True)
        return shares[rule_of]

    def why(self, X: Any) -> list[Rule]:
        """Return the rule that decides each row.

        Args:
            X: rows with the columns of the training data.
        """
        return [self.base_.rules[place] for place in self._deciding_rules(X).tolist()]

    def _deciding_rules(self, X: Any) -> Indices:
        """Return the place in the base of the rule that fires for each row, [rows]."""
        check_is_fitted(self)
        if hasattr(self, "feature_names_in_") and hasattr(X, "iloc") and len(X):
            validate_data(self, X, reset=False, skip_check_array=True)  # each column keeps its type
        else:
            X = validate_data(self, _with_own_types(X), reset=False, dtype=None, ensure_all_finite=False)
        states = self.base_.trained_types.read(X)
        rule_of = self.base_.decide(states).rules
        if (rule_of == NO_RULE).any():
            raise RegrError(f"No rule holds for row {rule_of.argmin()}. Give the base a `usually` rule.")
        return rule_of

    def _concluded_classes(self) -> list[int]:
        """Return the place in `classes_` of each rule's conclusion."""
        place_of = {label: place for place, label in enumerate(self.classes_.tolist())}
        for rule in self.base_:
            if rule.conclusion not in place_of:
                raise RegrError(
                    f"The base concludes {rule.conclusion!r}, which is none of the classes that were fitted."
                )
        return [place_of[rule.conclusion] for rule in self.base_]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags


def _as_seed(random_state: int | np.random.RandomState | None) -> int:
    """Return a whole number as it is, so that it gives the same base as in `extract`, and otherwise draw one."""
    generator = check_random_state(random_state)  # which also refuses what is no random state
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(generator.randint(2**31 - 1))


def _with_own_types(rows: Any) -> Any:
    """NumPy would turn the numbers in a list into text, if it also holds text."""
    return np.array(rows, dtype=object) if isinstance(rows, list | tuple) else rows
