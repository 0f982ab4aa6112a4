"""What the columns of a classifier's probabilities mean in an ontology, and so which answers are consistent.

Where y has 0 and 1, a column is a concept. Otherwise each column of y is an *output* that picks one of its classes, and
the columns here are the classes of each output in turn. All arrays are [rows, columns].
"""

import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regr.data.keys import InputWarning
from regr.data.matching import ConceptFinder
from regr.data.probabilities import Floats, require_one
from regr.errors import InputError
from regr.graph import Concept, Graph
from regr.inference import Decoder, Explanation
from regr.inference.combinations import SeenCombinations
from regr.logic.ontology.taxonomy import Taxonomy

NO_CLASS = ""  # what the classifier learns where a level of y is missing


class BoundColumns:
    """Columns whose concepts are known, so that the ontology's axioms decide.

    Args:
        iris: what the decoder calls each name that a user may ask about.
    """

    def __init__(self, decoder: Decoder, iris: Mapping[str, str]) -> None:
        self._decoder = decoder
        self._iris = iris

    def best(self, scores: Floats, samples: Any) -> NDArray[Any]:
        labels: NDArray[Any] = self._decoder(scores, samples=samples).labels
        return labels

    def nearest(self, probabilities: Floats, samples: Any) -> Floats:
        coherent: Floats = self._decoder.nearest(probabilities, samples=samples).probabilities
        return coherent

    def why(self, concept: str, row: int, scores: Floats, samples: Any) -> Explanation:
        return self._decoder.why(self._iris.get(concept, concept), row, scores, samples=samples)


class NamelessColumns:
    """Columns whose names `cross_val_predict` or stacking has dropped. Answers keep to the combinations that y has.

    Args:
        labels: y, as 0 and 1.
        lost, advice: sentences for a message, on what is missing and on how to give it.
    """

    def __init__(self, graph: Graph, labels: NDArray[Any], lost: str, advice: str) -> None:
        if graph.requirements or graph.shapes:  # these may span rows, which no one row of y vouches for
            raise InputError(f"{lost} The constraints that were added to {graph.name} need the names. {advice}")
        self._combinations = SeenCombinations(labels)
        self._advice = advice
        message = f"{lost} So answers keep to the combinations in y, and agree with {graph.name} if y does. {advice}"
        warnings.warn(message, InputWarning, stacklevel=4)

    def best(self, scores: Floats, samples: Any) -> NDArray[Any]:
        return self._combinations.best(scores)

    def nearest(self, probabilities: Floats, samples: Any) -> Floats:
        return self._combinations.nearest(probabilities)

    def why(self, concept: str, row: int, scores: Floats, samples: Any) -> Explanation:
        raise InputError(f"The columns of y had no names, so no axiom can be cited. {self._advice}")


def bind_indicators(
    graph: Graph, y: NDArray[Any], names: list[str], ignore: Collection[object]
) -> BoundColumns | NamelessColumns:
    """Return the meaning of columns of 0 and 1, each of which is a concept."""
    count = f"y has {y.shape[1]} columns of 0 and 1, and {len(names)} are named."
    if not names and not len(ignore):
        advice = "Name them in `concepts`: `cross_val_predict` and stacking drop a DataFrame's names."
        return NamelessColumns(graph, y, count, advice)
    if len(names) != y.shape[1] or len(ignore):
        raise InputError(
            f"{count} Each needs a concept, in `concepts` or as a DataFrame's column name, and none can be in `ignore`."
        )
    finder = ConceptFinder(graph)
    iris = {str(name): _concept(finder, name).iri for name in names}
    decoder = Decoder(graph, [iris[str(name)] for name in names], [])
    if not decoder.spanning:  # `fit` is not told which rows belong together
        _warn_of_contradictions(decoder, graph, y)
    return BoundColumns(decoder, iris)


def bind_classes(
    graph: Graph,
    y: NDArray[Any],
    outputs: list[NDArray[Any]],
    concepts: Sequence[str] | None,
    ignore: Collection[object],
) -> BoundColumns | NamelessColumns:
    """Return the meaning of columns of names, or of numbers that stand for names.

    Args:
        outputs: the classes of each column of y.
    """
    graph = deepcopy(graph)  # the picks are added to it
    finder = ConceptFinder(graph)
    if concepts is not None or not _have_lost_names(finder, outputs):
        meanings = []
        for classes in outputs:
            names = _class_names(classes.tolist(), concepts, ignore, is_alone=len(outputs) == 1)
            meanings.append({label: None if name is None else _concept(finder, name) for label, name in names.items()})
        return _picks(graph, meanings)

    if len(outputs) > 1:
        one_hot = np.hstack([column[:, None] == classes for column, classes in zip(y.T, outputs, strict=True)])
        advice = "Give y as names, or name its numbers in `concepts`. `cross_val_predict` turns names into numbers."
        return NamelessColumns(graph, one_hot, "The classes of y are numbers that name no concept.", advice)
    # One column picks one class. If every class is possible, and no constraint was added, any pick is consistent.
    if graph.requirements or graph.shapes or Taxonomy(graph).unsatisfiable:
        raise InputError(
            f"The classes of y are numbers, and {graph.name} may rule some out. Name them with `concepts`. Voting, "
            "stacking and `cross_val_predict` turn names into numbers: there, list all the names, sorted."
        )
    return _picks(graph, [dict.fromkeys(outputs[0].tolist())])


def _warn_of_contradictions(decoder: Decoder, graph: Graph, y: NDArray[Any]) -> None:
    """With the gold labels as scores, decoding changes exactly the rows that break a constraint."""
    scores = np.where(y, np.float32(1), np.float32(-1))
    is_changed = decoder(scores).labels != y
    broken = np.count_nonzero(is_changed.any(axis=1))
    if broken:
        advice = "A concept's superclasses need a 1 too. `regr check` lists what is broken."
        warnings.warn(f"{broken} rows of y contradict {graph.name}. {advice}", InputWarning, stacklevel=4)


def _have_lost_names(finder: ConceptFinder, outputs: list[NDArray[Any]]) -> bool:
    """Whether the classes are numbers that name nothing, as voting, stacking and `cross_val_predict` make them."""
    labels = np.concatenate(outputs)
    return labels.dtype.kind in "iu" and not any(finder.find(str(label)) for label in labels)


def _class_names(
    labels: list[Any], concepts: Sequence[str] | None, ignore: Collection[object], *, is_alone: bool
) -> dict[Any, object]:
    """Return the name of the concept that each class of one output stands for, or None if there is none.

    Args:
        is_alone: whether y has no other output.
    """
    names: dict[Any, object] = {}
    for label in labels:
        if label in ignore or label == NO_CLASS:
            names[label] = None
        elif concepts is None:
            names[label] = label
        elif isinstance(label, str) and is_alone:
            # The same estimator may get these names as numbers, in their sorted order.
            if list(concepts) != sorted(concepts, key=str) or label not in concepts:
                raise InputError(f"y has names, such as {label!r}. Leave `concepts` out, or list them all, sorted.")
            names[label] = label
        elif label in range(len(concepts)):
            name = concepts[int(label)]
            names[label] = None if name in ignore else name
        else:
            raise InputError(f"`concepts` names the classes 0 to {len(concepts) - 1}, but y has {label!r}.")
    return names


def _picks(graph: Graph, meanings: Sequence[Mapping[Any, Concept | None]]) -> BoundColumns:
    """Add a concept to the graph for each class of each output, and return those as the columns.

    A *pick* is not the same as its concept: an output that picks "dog" does not pick "animal", though a dog is one. So
    each gets a concept of its own, under the one that it means.

    Args:
        meanings: for each output, the concept of each of its classes.
    """
    outputs_with = Counter[Concept | None]()
    for meaning in meanings:
        outputs_with.update(set(meaning.values()))

    iris: dict[str, str] = {}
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
                iris.setdefault(concept.name, pick.iri)
            elif denied:
                pick.not_a(*denied)
            picks.append(pick)
        require_one(graph, picks, or_none=False)
        all_picks += picks
    return BoundColumns(Decoder(graph, all_picks, []), iris)


def _concept(finder: ConceptFinder, name: object) -> Concept:
    concept = finder.find(name.iri if isinstance(name, Concept) else str(name))
    if concept:
        return concept
    guess = finder.guess(str(name))
    hint = f"Did you mean {guess!r}?" if guess else "Say what it is in `concepts`, or list it in `ignore`."
    raise InputError(f"{finder.graph.name} has no class {name!r}. {hint}")
