"""What a corpus has: where its words are, what its labels lie on, and whether it has relations.

An *entry* is a label with its place, such as (2, 4, "Org"). A *parallel* list has an item for each word.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import chain
from typing import Any

from regr.cli.starter.names import LabelMatcher
from regr.data import Sample
from regr.data.conll_layout import TAG
from regr.data.matching import listed
from regr.errors import InputError

OUTSIDE = "O"
_USUAL_TEXT_KEYS = ("tokens", "words", "mentions", "text", "sentence")
_SHARE_WITHIN = 0.9  # not all, since a few entries may be mistakes


class LabelledUnit(Enum):
    """What the labels of a corpus lie on."""

    WORDS = auto()  # or phrases: a parallel list has the names of each
    TAGS = auto()  # a parallel list of tags such as B-PER
    SPANS = auto()  # entries whose bounds count words
    CHARACTERS = auto()  # entries whose bounds count the characters of one text


@dataclass
class CorpusLayout:
    """The samples of a corpus, and the keys under which they have each thing.

    Attributes:
        reader: the Python for the format that reads them so, or "" for plain JSON.
    """

    samples: list[Sample]
    unit: LabelledUnit
    text_key: str
    label_key: str
    relation_key: str | None = None
    reader: str = ""

    def class_counts(self) -> Counter[str]:
        """Return how often each name of a class occurs."""
        return Counter(_names(self.samples, self.label_key, self.unit))

    def relation_counts(self) -> Counter[str]:
        """Return how often each name of a relation occurs."""
        if self.relation_key is None:
            return Counter()
        return Counter(entry[-1] for entry in _items(self.samples, self.relation_key))


def is_spert(records: list[Sample]) -> bool:
    """Whether JSON records have tokens, and entities that are objects."""
    has_tokens = bool(records) and isinstance(records[0].get("tokens"), list)
    return has_tokens and any(isinstance(item, dict) for item in _items(records, "entities"))


def layout_of_records(records: list[Sample], named: Sequence[str], matcher: LabelMatcher) -> CorpusLayout | None:
    """Return the layout of JSON records that label words or spans. Those that label a whole record are a table.

    Args:
        named: the key of the labels, if the user gave one.
    """
    if not records:
        return None
    words_key = _text_key(records, _is_words)
    characters_key = _text_key(records, lambda value: isinstance(value, str))
    for key in named:
        _refuse_other_forms(records, key, words_key)
    keys = [key for key in keys_in(records) if key != words_key]
    with_entries = [key for key in keys if _has_entries(records, key)]
    parallel = [key for key in keys if words_key and _is_parallel(records, key, words_key)]

    # Beside labels for each word, entries link two words. On their own they are spans.
    relation_key = "relations" if "relations" in with_entries and parallel else None
    units = {key: _parallel_unit(records, key) for key in parallel}
    for key in with_entries:
        if key == relation_key:
            continue
        # A list of texts beside the entries need not be what they count: it may be of comments, or of topics.
        if words_key and (characters_key is None or _lie_within(records, key, words_key)):
            units[key] = LabelledUnit.SPANS
        elif characters_key:
            units[key] = LabelledUnit.CHARACTERS
    if not units or (named and units.keys().isdisjoint(named)):
        return None
    label_key = _label_key(records, units, named, matcher)
    if units[label_key] != LabelledUnit.WORDS:
        relation_key = None
    text_key = characters_key if units[label_key] == LabelledUnit.CHARACTERS else words_key
    assert text_key is not None
    return CorpusLayout(records, units[label_key], text_key, label_key, relation_key)


def keys_in(records: list[Sample]) -> list[str]:
    """Return the keys that any record has."""
    return list(dict.fromkeys(chain.from_iterable(records)))


def _refuse_other_forms(records: list[Sample], key: str, words_key: str | None) -> None:
    """Raise for labels of words or spans that a table would take for the classes of a whole record."""
    item_types = set(map(type, _items(records, key)))
    if dict in item_types:
        raise InputError(f"The key {key!r} lists objects, which are no labels. Write each span as [start, end, label].")
    if item_types == {int} and words_key and _has_an_item_a_word(records, key, words_key):
        raise InputError(f"The key {key!r} has a number for each word. Write the names instead, such as B-PER and O.")


def _label_key(
    records: list[Sample], units: dict[str, LabelledUnit], named: Sequence[str], matcher: LabelMatcher
) -> str:
    """Return the one key that the user named, or that could have the labels, or whose labels are classes."""
    keys = list(named or units)
    if len(keys) > 1 and not named:
        keys = [key for key in keys if matcher.share_of_classes(_names(records, key, units[key])) >= 0.5]
    if len(keys) != 1:
        raise InputError(f"Which one of {listed(units)} has the labels? Name it with --labels.")
    return keys[0]


def _text_key(records: list[Sample], fits: Callable[[Any], bool]) -> str | None:
    """Return a key whose value always fits: one with a usual name, or else the one with the most text."""
    keys = [key for key in records[0] if all(fits(record.get(key)) for record in records)]
    usual = [key for key in _USUAL_TEXT_KEYS if key in keys]
    if usual:
        return usual[0]
    return max(keys, key=lambda key: sum(len(str(record[key])) for record in records), default=None)


def _is_words(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _items(records: list[Sample], key: str) -> Iterator[Any]:
    """Yield the items of the lists under a key."""
    for record in records:
        if isinstance(record.get(key), list):
            yield from record[key]


def _has_entries(records: list[Sample], key: str) -> bool:
    shapes = {tuple(map(type, item)) if isinstance(item, list) else None for item in _items(records, key)}
    return shapes == {(int, int, str)}


def _lie_within(records: list[Sample], key: str, words_key: str) -> bool:
    """Whether nearly all entries end within their record's words, as those that count characters seldom do."""
    are_within = []
    for record in records:
        are_within += [end <= len(record[words_key]) for _, end, _ in _items([record], key)]
    return sum(are_within) > _SHARE_WITHIN * len(are_within)


def _is_parallel(records: list[Sample], key: str, words_key: str) -> bool:
    """Whether the key has a name, or a list of names, for each word."""
    are_names = all(item is None or isinstance(item, str) or _is_words(item) for item in _items(records, key))
    return are_names and _has_an_item_a_word(records, key, words_key)


def _has_an_item_a_word(records: list[Sample], key: str, words_key: str) -> bool:
    """Whether the key's lists are as long as those of the words. Lists of one item each prove nothing."""
    labelled = [record for record in records if record.get(key) is not None]
    if not all(isinstance(record[key], list) and len(record[key]) == len(record[words_key]) for record in labelled):
        return False
    return any(len(record[key]) > 1 for record in labelled)


def _parallel_unit(records: list[Sample], key: str) -> LabelledUnit:
    are_tags = all(isinstance(item, str) and TAG.fullmatch(item) for item in _items(records, key))
    return LabelledUnit.TAGS if are_tags else LabelledUnit.WORDS


def _names(samples: list[Sample], key: str, unit: LabelledUnit) -> Iterator[str]:
    """Yield the name of each label under a key. That of the tag B-PER is PER."""
    for item in _items(samples, key):
        if unit in (LabelledUnit.SPANS, LabelledUnit.CHARACTERS):
            yield item[-1]
        elif isinstance(item, list):
            yield from item
        elif item and item != OUTSIDE:
            yield item[len("B-") :] if unit == LabelledUnit.TAGS else item
