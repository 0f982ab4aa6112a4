"""The measure by which training chooses its best epoch, and stops early.

A *measure* turns an `Evaluation` on the dev data into one number, the *dev score*. A higher score is always better. An
evaluation has a `Score` for each yes-or-no property, under a title: for a concept's label, that is the concept's name,
or its IRI where two concepts share the name.
"""

from collections.abc import Callable, Collection
from math import isnan, prod
from statistics import fmean
from typing import Literal, SupportsFloat, TypeAlias, get_args

from regr.errors import DeclarationError, UnknownConceptError, suggestion
from regr.graph import Concept
from regr.program.errors import TrainingError
from regr.program.evaluation import Evaluation, Score

MeasureName: TypeAlias = Literal["f1", "entity_f1", "relation_f1", "macro_f1", "loss"]
MeasureFunction: TypeAlias = Callable[[Evaluation], float]
MeasureSetting: TypeAlias = MeasureName | Collection[Concept | str] | MeasureFunction


def require_measure(measure: object) -> None:
    """Raise unless this is a measure's name, some concepts, or a function."""
    names = get_args(MeasureName)
    if callable(measure) or _is_concept_list(measure) or (isinstance(measure, str) and measure in names):
        return
    raise DeclarationError(
        f"measure must be one of {', '.join(names)}, a list of concepts for their F1, or a function of an "
        f"Evaluation, not {measure!r}."
    )


def measure_title(measure: MeasureSetting) -> str:
    """Return what a checkpoint and messages call a measure."""
    if isinstance(measure, str):
        return measure
    if callable(measure):
        return "a function"
    names = {concept if isinstance(concept, str) else concept.name for concept in measure}
    return f"the F1 of {', '.join(sorted(names))}"


def require_measurable(measure: MeasureSetting, blank: Evaluation) -> None:
    """Raise if the program does not predict what the measure counts. `blank` is its evaluation on no samples."""
    if not callable(measure):
        dev_score(measure, blank)


def default_score(f1: float | None, loss: float) -> float:
    """Return the score under "f1". A program that predicts no concept has no F1, and goes by its loss."""
    return -loss if f1 is None else f1


def dev_score(measure: MeasureSetting, dev: Evaluation) -> float:
    """Return an evaluation's score. Every F1 is that with inference."""
    if callable(measure):
        return _as_number(measure(dev))
    if not isinstance(measure, str):
        return _f1_of(measure, dev.decoded.scores)
    if measure == "f1":
        return default_score(dev.f1, dev.loss)
    if measure == "loss":
        return -dev.loss

    counted: dict[str, list[Score | None]] = {
        "entity_f1": [dev.decoded.entities],
        "relation_f1": [dev.decoded.relations],
        "macro_f1": list(dev.decoded.scores.values()),
    }
    scores = [score for score in counted[measure] if score is not None]
    if not scores:
        raise DeclarationError(f'The program predicts nothing that the measure {measure} counts. Use "f1" or "loss".')
    # A concept without gold instances has an F1 of 0 whatever the model does, so it would only dilute the mean.
    with_gold = [score.f1 for score in scores if score.gold]
    return fmean(with_gold) if with_gold else 0.0


def _is_concept_list(measure: object) -> bool:
    if not isinstance(measure, list | tuple | set | frozenset) or not measure:
        return False
    return all(isinstance(concept, Concept | str) for concept in measure)


def _f1_of(concepts: Collection[Concept | str], scores: dict[str, Score]) -> float:
    """Return the micro-F1 of some concepts: that of their counts, added up."""
    titles = {_title_of(concept, scores) for concept in concepts}
    chosen = [scores[title] for title in titles]
    total = Score(
        correct=sum(score.correct for score in chosen),
        predicted=sum(score.predicted for score in chosen),
        gold=sum(score.gold for score in chosen),
    )
    return total.f1


def _title_of(concept: Concept | str, titles: Collection[str]) -> str:
    if isinstance(concept, Concept) and concept.iri in titles:
        return concept.iri
    name = concept if isinstance(concept, str) else concept.name
    if name not in titles:
        hint = suggestion(name, titles) or " Name concepts as the table of `evaluate` does."
        raise UnknownConceptError(f"The measure is the F1 of {name!r}, which this program does not predict.{hint}")
    return name


def _as_number(result: object) -> float:
    """NaN is neither above nor below any score, so no epoch could be chosen by it."""
    has_several = prod(getattr(result, "shape", ())) != 1  # an array, such as of each concept's F1
    if has_several or not isinstance(result, SupportsFloat) or isnan(result):
        raise TrainingError(
            f"The measure gave {result!r}. It must return a number, which is higher for a better model."
        )
    return float(result)
