"""The estimator's side of scikit-learn's contract: the forms of y, the inner classifiers, and the answers' shapes."""

from collections.abc import Collection, Sequence
from copy import copy, deepcopy
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from regr.data.probabilities import Floats, log_odds, logarithm, softmax_scores
from regr.errors import DeclarationError, InputError
from regr.estimator.columns import NO_CLASS, bind_classes, bind_indicators
from regr.graph import Graph
from regr.inference import Explanation
from regr.owl import load_ontology

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
    from sklearn.dummy import DummyClassifier
    from sklearn.frozen import FrozenEstimator
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import Pipeline
    from sklearn.utils import check_array, get_tags
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted
except ImportError as error:
    raise DeclarationError("ConsistentClassifier needs scikit-learn: pip install 'regr[sklearn]'") from error


class ConsistentClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Fits any classifier that has `predict_proba`, and predicts the most probable labels that the ontology allows.

    `y` has a column of 0 and 1 for each concept, or one or more columns of concepts' names. A classifier that takes one
    column only is fitted once for each. Among names, None or NaN says that none of that column's concepts holds.

    Args:
        estimator: the classifier. One that is already fitted goes in a `FrozenEstimator`.
        ontology: a graph, or the path of an ontology.
        concepts: what the columns of 0 and 1 are, by default a DataFrame's column names. Where the classes are the
            numbers from 0, what each stands for.
        ignore: the classes that stand for no concept, such as "other".

    Attributes:
        estimators_: the fitted classifier, or one for each column.
        classes_: for columns of 0 and 1, their numbers, or [0, 1] for each of one or two; for a column of names,
            those; for several, a list of them.
    """

    def __init__(
        self,
        estimator: Any,
        ontology: Graph | str | PathLike[str],
        *,
        concepts: Sequence[str] | None = None,
        ignore: Collection[object] = (),
    ) -> None:
        self.estimator = estimator
        self.ontology = ontology
        self.concepts = concepts
        self.ignore = ignore

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **parameters: Any) -> Self:
        """Fit the classifier.

        Args:
            X: the features, in any form that the classifier takes.
            y: columns of 0 and 1, [rows, concepts], or concepts' names, [rows] or [rows, columns].
            sample_weight: the weight of each row.
            **parameters: further keywords for the classifier's `fit`.
        """
        self._check_arguments(y)
        self._header = _header(y)
        names = self._header if self.concepts is None else list(self.concepts)
        y, self._has_missing = _checked_target(y)
        graph = self.ontology if isinstance(self.ontology, Graph) else load_ontology(self.ontology)
        self._target_shape = (-1, *y.shape[1:])
        self._target_dtype = y.dtype
        self._is_indicator = _is_indicator(y, names)
        if self._is_indicator:  # before the slow part, so that a wrong name shows at once
            self._check_order(names)
            self._columns = bind_indicators(graph, y, names, self.ignore)

        if sample_weight is not None:
            parameters["sample_weight"] = sample_weight
        is_one_column = y.ndim == 2 and y.shape[1] == 1
        self.estimators_ = self._fitted(X, y[:, 0] if is_one_column else y, parameters)
        # Only now, since a stacking classifier has the method only once it is fitted.
        if not all(hasattr(estimator, "predict_proba") for estimator in self.estimators_):
            raise InputError(f"{self.estimator!r} has no predict_proba. Wrap it in CalibratedClassifierCV.")
        if self._is_indicator:
            # scikit-learn's scorers take one or two classes for a binary problem, and then keep one column alone.
            width = y.shape[1]
            self.classes_: Any = np.arange(width) if width > 2 else np.tile([0, 1], (width, 1))
        else:
            outputs = self._classes_by_output
            self._columns = bind_classes(graph, y, outputs, self.concepts, self.ignore)
            given = list(map(self._as_given, outputs))
            self.classes_ = given if len(given) > 1 else given[0]
        self._copy_input_attributes()
        return self

    def predict(self, X: Any, samples: Any = None) -> NDArray[Any]:
        """Return consistent labels, in the form that `y` had.

        Args:
            X: the features.
            samples: which rows belong together, [rows]. Only a constraint that spans rows, such as a count, needs it.
        """
        scores = self._scores(X)
        labels = self._columns.best(scores, samples)
        if self._is_indicator:
            return labels.astype(self._target_dtype)
        # The columns are the classes of each output in turn, and one of each output's holds.
        picks = []
        start = 0
        for classes in self._classes_by_output:
            of_output = labels[:, start : start + len(classes)]
            picks.append(classes[of_output.argmax(axis=1)])
            start += len(classes)
        return self._as_given(np.column_stack(picks).reshape(self._target_shape))

    def score(self, X: Any, y: Any, sample_weight: Any = None, samples: Any = None) -> float:
        """Return the share of the rows in which every column is predicted rightly.

        Args:
            X: the features.
            y: the right labels, in the form that `fit` got.
            sample_weight: the weight of each row.
            samples: as for `predict`.
        """
        predicted, _ = _checked_target(self.predict(X, samples))
        if _is_reordered(_header(y), self._header):
            y = y[self._header]
        gold, _ = _checked_target(y)
        if isinstance(gold.flat[0], str) != isinstance(predicted.flat[0], str):
            raise InputError("Of y and the predictions, one has names and the other numbers. Give y as `fit` got it.")
        gold = gold.reshape(len(gold), -1)
        predicted = predicted.reshape(len(predicted), -1)
        if gold.shape != predicted.shape:
            raise InputError(f"y has the shape {gold.shape}, but the predictions have {predicted.shape}.")
        return float(np.average((gold == predicted).all(axis=1), weights=sample_weight))

    def predict_proba(self, X: Any, samples: Any = None) -> Any:
        """Return the nearest probabilities to the classifier's that agree with the ontology.

        Args:
            X: the features.
            samples: as for `predict`.

        Returns:
            [rows, classes], or a list of such for several columns of names.
        """
        own = self._own_probabilities(X)
        outputs = _as_list(own)
        coherent = self._columns.nearest(np.hstack(outputs).clip(0, 1), samples)
        ends = np.cumsum([output.shape[1] for output in outputs])
        return np.split(coherent, ends[:-1], axis=1) if isinstance(own, list) else coherent

    def _own_probabilities(self, X: Any) -> Any:
        """Return the classifier's probabilities, in the form of `predict_proba`."""
        check_is_fitted(self)
        outputs = []
        for estimator in self.estimators_:
            outputs += _as_list(estimator.predict_proba(X))
        if not self._is_indicator:
            return outputs if len(outputs) > 1 else outputs[0]
        if len(outputs) < len(self.classes_):  # a multi-label classifier gives [rows, concepts] itself
            return outputs[0]
        # Each output has a column for 0 and one for 1, or only one of them if its concept never varied in training.
        of_ones = [output @ (classes == 1) for output, classes in zip(outputs, self._classes_by_output, strict=True)]
        return np.column_stack(of_ones)

    def why(self, concept: str, X: Any, row: int = 0, samples: Any = None) -> Explanation:
        """Explain why a concept is predicted for one row, or why it is not.

        Args:
            concept: its name.
            X: the features.
            row: the row of `X` to explain.
            samples: as for `predict`.
        """
        scores = self._scores(X)
        return self._columns.why(concept, row, scores, samples)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimators_") and hasattr(self, "classes_")

    def __sklearn_clone__(self) -> Self:
        """Clones share the graph, which is never changed and may be large."""
        bare = copy(self)
        bare.ontology = ""
        twin: Self = BaseEstimator.__sklearn_clone__(bare)
        twin.ontology = self.ontology
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator)
        tags.input_tags = deepcopy(inner.input_tags)
        tags.non_deterministic = inner.non_deterministic
        tags.target_tags.multi_output = True
        tags.classifier_tags.multi_label = True
        return tags

    @property
    def _classes_by_output(self) -> list[NDArray[Any]]:
        classes = []
        for estimator in self.estimators_:
            classes += _as_list(estimator.classes_)
        return list(map(np.asarray, classes))

    def _as_given(self, classes: NDArray[Any]) -> NDArray[Any]:
        """Put None back where y had no class."""
        return np.where(classes == NO_CLASS, np.array(None), classes) if self._has_missing else classes

    def _check_arguments(self, y: Any) -> None:
        if isinstance(self.concepts, str) or isinstance(self.ignore, str):
            raise InputError("`concepts` and `ignore` are lists of names, not one text.")
        if y is None:
            raise InputError("ConsistentClassifier requires y to be passed, but the target y is None.")

    def _check_order(self, names: list[str]) -> None:
        """Columns of 0 and 1 are matched by their places, so all that names them must do so in one order."""
        if _is_reordered(names, self._header):
            raise InputError("`concepts` lists the columns of y in another order. Leave it out, or give that order.")
        if isinstance(self.estimator, FrozenEstimator):
            classes = [label for label in getattr(self.estimator, "classes_", ()) if isinstance(label, str)]
            if _is_reordered(names, classes):
                raise InputError("The frozen classifier has the columns of y in another order. Use its `classes_`.")

    def _fitted(self, X: Any, y: NDArray[Any], parameters: dict[str, Any]) -> list[Any]:
        """Return one fitted classifier for all of y or, if it takes one column only, one for each."""
        if y.ndim == 1 or self._takes_columns():
            return [clone(self.estimator).fit(X, y, **parameters)]
        estimators = []
        for column in y.T:
            if len(set(column)) > 1:
                estimators.append(clone(self.estimator).fit(X, column, **parameters))
            else:  # a rare concept may have one value only in a fold, which most classifiers refuse
                estimators.append(DummyClassifier().fit(X, column))
        return estimators

    def _takes_columns(self) -> bool:
        """Whether the classifier can learn all the columns of y at once."""
        core = _unwrapped(self.estimator)  # a search does not pass on its classifier's tags
        if isinstance(core, OneVsRestClassifier):  # its tags claim several columns of names too
            return self._is_indicator
        if isinstance(core, FrozenEstimator) or not get_tags(core).target_tags.single_output:
            return True
        tags = get_tags(self.estimator)
        is_multi_label = tags.classifier_tags and tags.classifier_tags.multi_label
        return bool(tags.target_tags.multi_output or (self._is_indicator and is_multi_label))

    def _copy_input_attributes(self) -> None:
        """Take over what scikit-learn expects a fitted estimator to know of X, and drop what an earlier fit knew."""
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self, name):
                delattr(self, name)
            for estimator in self.estimators_:
                if hasattr(estimator, name):
                    setattr(self, name, getattr(estimator, name))

    def _scores(self, X: Any) -> Floats:
        """Return log-odds for each concept, or for each class of each output in turn, [rows, columns]."""
        probabilities = self._own_probabilities(X)
        if self._is_indicator:
            return log_odds(probabilities)
        return np.hstack([softmax_scores(logarithm(output)) for output in _as_list(probabilities)])


def _checked_target(y: Any) -> tuple[NDArray[Any], bool]:
    """Return y as an array with a class in place of each missing name, and whether there was one."""
    dense = y.toarray() if hasattr(y, "toarray") else y
    try:
        kind = np.asarray(dense).dtype.kind
    except ValueError as error:
        raise InputError(
            "The rows of y differ in length. Put None for each missing level, or make a column of 0 and 1 for each "
            "concept, as MultiLabelBinarizer does."
        ) from error
    has_missing = False
    if kind in "OU":
        cells = np.array(dense, dtype=object)
        is_name = np.vectorize(lambda cell: isinstance(cell, str), otypes=[bool])(cells)
        # pandas has a missing value of its own.
        has_missing = not is_name.all() and set(map(str, cells[~is_name])) <= {"None", "nan", "<NA>"}
        if has_missing:
            dense = np.where(is_name, cells, NO_CLASS)
    target: NDArray[Any] = check_array(dense, ensure_2d=False, dtype=None, input_name="y")
    check_classification_targets(target)
    return target, has_missing


def _is_indicator(y: NDArray[Any], names: list[str]) -> bool:
    """Whether y has a column of 0 and 1 for each concept. One such column with two names is two classes."""
    if y.ndim != 2 or not np.isin(y, (0, 1)).all():
        return False
    return bool(y.shape[1] > 1 or len(names) == 1)


def _header(y: Any) -> list[str]:
    """Return the names of a DataFrame's columns."""
    return [name for name in getattr(y, "columns", ()) if isinstance(name, str)]


def _is_reordered(names: list[str], others: list[str]) -> bool:
    return names != others and set(names) == set(others)


def _unwrapped(estimator: Any) -> Any:
    """Return the classifier within any pipelines and searches."""
    if isinstance(estimator, FrozenEstimator):
        return estimator
    if isinstance(estimator, Pipeline):
        return _unwrapped(estimator[-1])
    is_search = hasattr(estimator, "refit") and hasattr(estimator, "estimator")
    return _unwrapped(estimator.estimator) if is_search else estimator


def _as_list(outputs: Any) -> list[Any]:
    """scikit-learn gives a list for several outputs, and the bare value for one."""
    return outputs if isinstance(outputs, list) else [outputs]
