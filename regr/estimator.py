"""A scikit-learn meta-estimator whose predictions agree with an ontology."""

import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from copy import copy, deepcopy
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from regr.data.keys import InputWarning
from regr.data.matching import ConceptFinder
from regr.data.probabilities import Floats, log_odds, logarithm, require_one, softmax_scores
from regr.errors import DeclarationError, InputError
from regr.graph import Concept, Graph
from regr.inference import Decoder, Explanation
from regr.inference.combinations import SeenCombinations
from regr.logic.ontology.taxonomy import Taxonomy
from regr.owl import load_ontology

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
    from sklearn.dummy import DummyClassifier
    from sklearn.frozen import FrozenEstimator
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.utils import check_array, get_tags
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted
except ImportError as error:
    raise DeclarationError("ConsistentClassifier needs scikit-learn: pip install 'regr[sklearn]'") from error

__all__ = ["ConsistentClassifier"]

_NO_CLASS = ""  # what the classifier learns where a level of y is missing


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
        header = [name for name in getattr(y, "columns", ()) if isinstance(name, str)]
        names = header if self.concepts is None else list(self.concepts)
        y, self._has_missing = _checked_target(y)
        graph = self.ontology if isinstance(self.ontology, Graph) else load_ontology(self.ontology)
        self._target_shape = (-1, *y.shape[1:])
        self._target_dtype = y.dtype
        self._is_indicator = _is_indicator(y, names)
        self._combinations: SeenCombinations | None = None
        # Before the slow part, so that a wrong name shows at once.
        if self._is_indicator and not names and not len(self.ignore):
            self._bind_nameless_columns(graph, y)
        elif self._is_indicator:
            self._bind_columns(graph, names, header, y.shape[1])
            self._warn_of_contradictions(graph, y)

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
            self._bind_classes(deepcopy(graph))
        self._copy_input_attributes()
        return self

    def predict(self, X: Any, samples: Any = None) -> NDArray[Any]:
        """Return consistent labels, in the form that `y` had.

        Args:
            X: the features.
            samples: which rows belong together, [rows]. Only a constraint that spans rows, such as a count, needs it.
        """
        scores = self._scores(X)
        if self._combinations:
            return self._combinations.best(scores).astype(self._target_dtype)
        labels: NDArray[Any] = self._decoder(scores, samples=samples).labels
        if self._is_indicator:
            return labels.astype(self._target_dtype)
        # The decoder's columns are the classes of each output in turn, and one of each output's holds.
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
        gold, _ = _checked_target(y)
        predicted, _ = _checked_target(self.predict(X, samples))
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
        if self._combinations:
            return self._combinations.nearest(own)
        outputs = _as_list(own)
        coherent = self._decoder.nearest(np.hstack(outputs).clip(0, 1), samples=samples).probabilities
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
        if self._combinations:
            raise InputError("The columns of y had no names, so no axiom can be cited. Name them in `concepts`.")
        return self._decoder.why(self._iris.get(concept, concept), row, scores, samples=samples)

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
        return np.where(classes == _NO_CLASS, np.array(None), classes) if self._has_missing else classes

    def _check_arguments(self, y: Any) -> None:
        if isinstance(self.concepts, str) or isinstance(self.ignore, str):
            raise InputError("`concepts` and `ignore` are lists of names, not one text.")
        if y is None:
            raise InputError("ConsistentClassifier requires y to be passed, but the target y is None.")

    def _fitted(self, X: Any, y: NDArray[Any], parameters: dict[str, Any]) -> list[Any]:
        """Return one fitted classifier for all of y or, if it takes one column only, one for each."""
        tags = get_tags(self.estimator)
        is_multi_label = tags.classifier_tags and tags.classifier_tags.multi_label
        takes_indicators = is_multi_label or isinstance(self.estimator, OneVsRestClassifier)
        takes_columns = tags.target_tags.multi_output or (self._is_indicator and takes_indicators)
        if y.ndim == 1 or takes_columns or isinstance(self.estimator, FrozenEstimator):
            return [clone(self.estimator).fit(X, y, **parameters)]
        estimators = []
        for column in y.T:
            if len(set(column)) > 1:
                estimators.append(clone(self.estimator).fit(X, column, **parameters))
            else:  # a rare concept may have one value only in a fold, which most classifiers refuse
                estimators.append(DummyClassifier().fit(X, column))
        return estimators

    def _copy_input_attributes(self) -> None:
        """Take over what scikit-learn expects a fitted estimator to know of X, and drop what an earlier fit knew."""
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self, name):
                delattr(self, name)
            for estimator in self.estimators_:
                if hasattr(estimator, name):
                    setattr(self, name, getattr(estimator, name))

    def _bind_columns(self, graph: Graph, names: list[str], header: list[str], width: int) -> None:
        """Make the decoder for columns of 0 and 1, each of which is a concept."""
        if names != header and set(names) == set(header):
            raise InputError("`concepts` lists the columns of y in another order. Leave it out, or give that order.")
        if len(names) != width or len(self.ignore):
            raise InputError(
                f"y has {width} columns of 0 and 1, and {len(names)} are named. Each needs a concept, in "
                "`concepts` or as a DataFrame's column name, and none can be in `ignore`."
            )
        finder = ConceptFinder(graph)
        self._iris = {str(name): _concept(finder, name).iri for name in names}
        self._decoder = Decoder(graph, [self._iris[str(name)] for name in names], [])

    def _bind_nameless_columns(self, graph: Graph, y: NDArray[Any]) -> None:
        """Keep to the combinations that y has, where `cross_val_predict` or stacking has dropped its columns' names."""
        lost = f"y has {y.shape[1]} columns of 0 and 1, and 0 are named."
        advice = "Name them in `concepts`: `cross_val_predict` and stacking drop a DataFrame's names."
        if graph.requirements or graph.shapes:  # these may span rows, which no one row of y vouches for
            raise InputError(f"{lost} The constraints that were added to {graph.name} need the names. {advice}")
        self._combinations = SeenCombinations(y)
        message = f"{lost} So answers keep to the combinations in y, and agree with {graph.name} if y does. {advice}"
        warnings.warn(message, InputWarning, stacklevel=3)

    def _warn_of_contradictions(self, graph: Graph, y: NDArray[Any]) -> None:
        """With the gold labels as scores, decoding changes exactly the rows that break a constraint."""
        if self._decoder.spanning:  # `fit` is not told which rows belong together
            return
        scores = np.where(y, np.float32(1), np.float32(-1))
        is_changed = self._decoder(scores).labels != y
        broken = np.count_nonzero(is_changed.any(axis=1))
        if broken:
            advice = "A concept's superclasses need a 1 too. `regr check` lists what is broken."
            warnings.warn(f"{broken} rows of y contradict {graph.name}. {advice}", InputWarning, stacklevel=3)

    def _bind_classes(self, graph: Graph) -> None:
        """Make the decoder for columns of names, each of which is an *output* that picks one of its classes.

        A pick is not the same as its concept: an output that picks "dog" does not pick "animal", though a dog is one.
        So each class of each output gets a concept of its own, under the one that it means, and the decoder's columns
        are those picks.
        """
        finder = ConceptFinder(graph)
        outputs = self._classes_by_output
        meanings = []
        if self._has_lost_names(finder):
            meanings.append(dict.fromkeys(outputs[0].tolist()))
        else:
            for classes in outputs:
                meanings.append({label: self._meaning(finder, label) for label in classes.tolist()})
        outputs_with = Counter[Concept | None]()
        for meaning in meanings:
            outputs_with.update(set(meaning.values()))

        self._iris = {}
        all_picks = []
        for number, meaning in enumerate(meanings):
            # A class such as "other" denies its output's concepts, but for those that another output may pick.
            denied = [concept for concept in meaning.values() if concept and outputs_with[concept] == 1]
            picks = []
            for place, (label, concept) in enumerate(meaning.items()):
                title = f"picked {concept.name if concept else label}"
                pick = Concept(title, iri=f"urn:regr:pick#{number}-{place}", relation=False, graph=graph)
                if concept:
                    pick.is_a(concept)
                    self._iris.setdefault(concept.name, pick.iri)
                elif denied:
                    pick.not_a(*denied)
                picks.append(pick)
            require_one(graph, picks, or_none=False)
            all_picks += picks
        self._decoder = Decoder(graph, all_picks, [])
        given = list(map(self._as_given, outputs))
        self.classes_ = given if len(given) > 1 else given[0]

    def _has_lost_names(self, finder: ConceptFinder) -> bool:
        """Whether y is one column of numbers that name nothing, as voting, stacking and `cross_val_predict` make it.

        One column picks one class. If every class of the ontology is possible, and no constraint was added to it, then
        any pick is consistent, and so the names are not needed.

        Raises:
            InputError: if they are needed.
        """
        classes, *others = self._classes_by_output
        if others or self.concepts is not None or classes.dtype.kind not in "iu":
            return False
        if any(finder.find(str(label)) for label in classes):
            return False
        graph = finder.graph
        if graph.requirements or graph.shapes or Taxonomy(graph).unsatisfiable:
            raise InputError(
                f"The classes of y are numbers, and {graph.name} may rule some out. Name them with `concepts`. Voting, "
                "stacking and `cross_val_predict` turn names into numbers: there, list all the names, sorted."
            )
        return True

    def _meaning(self, finder: ConceptFinder, label: Any) -> Concept | None:
        """Return the concept that a class of y stands for, or None for one in `ignore`."""
        if label in self.ignore or (self._has_missing and label == _NO_CLASS):
            return None
        if self.concepts is None:
            return _concept(finder, label)
        if isinstance(label, str) and len(self._classes_by_output) == 1:
            # The same estimator may get these names as numbers, in their sorted order.
            if list(self.concepts) != sorted(self.concepts, key=str) or label not in self.concepts:
                raise InputError(f"y has names, such as {label!r}. Leave `concepts` out, or list them all, sorted.")
            return _concept(finder, label)
        if label not in range(len(self.concepts)):
            raise InputError(f"`concepts` names the classes 0 to {len(self.concepts) - 1}, but y has {label!r}.")
        name = self.concepts[int(label)]
        return None if name in self.ignore else _concept(finder, name)

    def _scores(self, X: Any) -> Floats:
        """Return log-odds for the decoder's columns, [rows, columns]."""
        probabilities = self._own_probabilities(X)
        if self._is_indicator:
            return log_odds(probabilities)
        return np.hstack([softmax_scores(logarithm(output)) for output in _as_list(probabilities)])


def _checked_target(y: Any) -> tuple[NDArray[Any], bool]:
    """Return y as an array with a class in place of each missing name, and whether there was one."""
    dense = y.toarray() if hasattr(y, "toarray") else y
    has_missing = False
    if np.asarray(dense).dtype.kind in "OU":
        cells = np.array(dense, dtype=object)
        is_name = np.vectorize(lambda cell: isinstance(cell, str), otypes=[bool])(cells)
        # pandas has a missing value of its own.
        has_missing = not is_name.all() and set(map(str, cells[~is_name])) <= {"None", "nan", "<NA>"}
        if has_missing:
            dense = np.where(is_name, cells, _NO_CLASS)
    target: NDArray[Any] = check_array(dense, ensure_2d=False, dtype=None, input_name="y")
    check_classification_targets(target)
    return target, has_missing


def _is_indicator(y: NDArray[Any], names: list[str]) -> bool:
    """Whether y has a column of 0 and 1 for each concept. One such column with two names is two classes."""
    if y.ndim != 2 or not np.isin(y, (0, 1)).all():
        return False
    return bool(y.shape[1] > 1 or len(names) == 1)


def _concept(finder: ConceptFinder, name: object) -> Concept:
    concept = finder.find(name.iri if isinstance(name, Concept) else str(name))
    if concept:
        return concept
    guess = finder.guess(str(name))
    hint = f"Did you mean {guess!r}?" if guess else "Say what it is in `concepts`, or list it in `ignore`."
    raise InputError(f"{finder.graph.name} has no class {name!r}. {hint}")


def _as_list(outputs: Any) -> list[Any]:
    """scikit-learn gives a list for several outputs, and the bare value for one."""
    return outputs if isinstance(outputs, list) else [outputs]
