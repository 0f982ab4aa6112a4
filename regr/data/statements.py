"""What an output says of each sample, apart from any file format, and the same as a table with a row a statement."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from regr.graph import Concept

COLUMNS = (
    *("sample", "concept", "property", "subject", "subject_text", "object", "object_text"),
    *("value", "confidence", "changed"),
)


class Thing(NamedTuple):
    """An individual.

    Attributes:
        key: what tells it from all others in the output.
        position: its row within the sample.
        iri: its own IRI, if the data gave it one.
        classes: what it is known to be without any prediction, as a row of `phrase` is a phrase.
    """

    key: str
    text: str | None = None
    position: int | None = None
    iri: str | None = None
    classes: tuple[Concept, ...] = ()


class Statement(NamedTuple):
    """That a concept holds of some things or does not, or that a property of theirs has a value.

    Attributes:
        confidence: the model's probability before inference, if it gave one.
        changed: whether inference overruled the model.
    """

    concept: Concept
    things: tuple[Thing, ...]
    value: Any
    confidence: float | None = None
    changed: bool = False
    property: str | None = None


class Description(NamedTuple):
    """The statements about one sample.

    Attributes:
        name: the sample's id in the data, or else its number.
        sample: the sample as an individual, or None where only its rows are.
    """

    name: object
    sample: Thing | None
    statements: list[Statement]


def statement_rows(descriptions: Iterable[Description]) -> Iterator[tuple[Any, ...]]:
    """Yield a row of COLUMNS for each statement. A tuple's further arguments follow its object, after "|"."""
    for sample, _, statements in descriptions:
        for concept, (subject, *others), value, confidence, changed, name in statements:
            keys, texts = "|".join(each.key for each in others), "|".join(each.text or "" for each in others)
            ends = subject.key, subject.text, keys or None, texts or None
            yield sample, concept.name, name, *ends, value, None if confidence is None else rounded(confidence), changed


def rounded(confidence: float) -> float:
    """Drop the digits that single precision does not have."""
    return float(f"{confidence:.6g}")
