"""Reading a property's values as text, and splitting text into words and pieces."""

from collections.abc import Iterable
from itertools import chain, groupby
from reprlib import repr as brief
from typing import Any

import numpy as np

from regr.errors import InputError
from regr.sensor.base import InputType, Node
from regr.sensor.batch import Batch
from regr.sensor.columns import as_list, is_sequence


def as_text(value: Any) -> str:
    """Return a value as one word, and a list as its words with spaces between."""
    if is_sequence(value):
        return " ".join(map(as_word, value))
    return as_word(value)


def as_word(value: Any) -> str:
    """Return a value as text. 3.0 is "3": one gap in a table turns all the whole numbers of its column into floats."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


def type_of_words(words: Iterable[str]) -> InputType | None:
    """Return whether `as_word` made these words from text or from numbers, or None if they do not tell."""
    telling = [word for word in words if word.lower() not in ("none", "true", "false")]
    if not telling:
        return None
    return "number" if all(map(_is_printed_number, telling)) else "text"


def _is_printed_number(word: str) -> bool:
    """Whether some number prints as this word. No number prints as "0042"."""
    try:
        number = int(word) if word.lstrip("-").isdecimal() else float(word)
    except ValueError:
        return False
    return as_word(number) == word


def words_of(text: Any) -> list[Any]:
    """Split text at white space. A list is taken to be split already."""
    if isinstance(text, str):
        return text.split()
    if is_sequence(text):
        return list(text)
    raise InputError(f"it must be text or a list of words, not {brief(text)}.")


def word_shape(word: str) -> str:
    """Return the pattern of capitals, small letters and digits: "Xx X.X. d" for "Route U.S. 66".

    Args:
        word: any text.
    """
    return "".join(mark for mark, _ in groupby(map(_character_class, word)))


def shape_pieces(shape: str) -> list[str]:
    """Return a shape, its first mark, and the shape of each of its words, for an `EmbedderLearner` to embed.

    Args:
        shape: what `word_shape` gave.
    """
    return [shape, shape[:1], *shape.split()]


def _character_class(character: str) -> str:
    if character.isupper():
        return "X"
    if character.isalpha():
        return "x"
    if character.isdigit():
        return "d"
    return character


def word_pieces(text: str) -> list[str]:
    """Return each word in small letters, its first and last three letters, and the shape of the whole text.

    Args:
        text: one or more words.
    """
    words = text.lower().split()
    # Each mark comes with a space, so that no piece can be mistaken for a word.
    prefixes = [f"{word[:3]} >" for word in words]
    suffixes = [f"< {word[-3:]}" for word in words]
    return [*words, *prefixes, *suffixes, f"= {word_shape(text)}"]


def texts_by_row(batch: Batch, node: Node) -> list[Any]:
    """Return the node's first input for each row. The text of a whole gives one word to each of its parts."""
    source = node.sensor.inputs[0]
    kind = node.kind
    if batch.plan.kind_of(source) is not kind.whole or kind.arguments:
        columns = [as_list(column) for column in batch.aligned(source, kind)]
        if len(columns) == 1:
            return columns[0]
        return list(zip(*columns, strict=True))  # a tuple has a text for each argument
    words_by_whole = [words_of(text) for text in batch[source]]
    counts = batch.rows(kind).counts.tolist()
    for whole, (words, count) in enumerate(zip(words_by_whole, counts, strict=True)):
        if len(words) != count:
            raise InputError(
                f"{node} needs a word of {source} for each {kind}, but {batch.name(whole, kind.whole)} has "
                f"{len(words)} words and {count} {kind} rows."
            )
    return list(chain.from_iterable(words_by_whole))
