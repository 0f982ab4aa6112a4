"""Vocabularies and word vectors.

A *piece* is what gets a vector: by default, a word of a row's text. A *bag* is the numbers of one text's pieces. A
*whole* is the row that others lie in, such as a sentence.
"""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from regr.graph import Property
from regr.sensor.base import InputType, Node, Sensor
from regr.sensor.batch import Batch
from regr.sensor.columns import Column
from regr.sensor.glove import read_vectors
from regr.sensor.modules import TorchLearner
from regr.sensor.text import as_text, as_word, texts_by_row, type_of_words, word_pieces
from regr.storage.state import SavedState

_TEXTS_KEPT = 1_000_000
_BYTES_A_NUMBER = 8
_WORD_DROPOUT = 0.25  # the share of the rows whose vector is set to zero, in a batch that drops words


class WordIndex:
    """A vocabulary: numbers for words, counted from 1. 0 stands for every other word."""

    def __init__(self, words: Iterable[str] = ()) -> None:
        self.numbers = {word: number for number, word in enumerate(words, 1)}

    @classmethod
    def from_counts(cls, counts: Counter[str], min_count: int) -> Self:
        """Number the words that occur often enough, the most frequent first."""
        frequent = [word for word, count in counts.items() if count >= min_count]
        return cls(sorted(frequent, key=lambda word: (-counts[word], word)))

    def __call__(self, words: Iterable[str]) -> list[int]:
        return [self.numbers.get(word, 0) for word in words]

    def __len__(self) -> int:
        return len(self.numbers) + 1


class VocabularySensor(Sensor):
    """The number of each row's value among those in the training data, or 0 for any other.

    Args:
        source: values on the same rows; or the text of a whole, whose words then are the rows.
        min_count: what is rarer in the training data gets 0.
    """

    reads_text = True

    def __init__(self, source: Property, *, min_count: int = 1) -> None:
        super().__init__(source)
        self.min_count = min_count
        self.vocabulary: WordIndex | None = None

    def prepare(self, batches: Iterable[Batch], node: Node) -> None:
        counts = Counter[str]()
        for batch in batches:
            counts.update(map(as_word, texts_by_row(batch, node)))
        self.vocabulary = WordIndex.from_counts(counts, self.min_count)

    @property
    def ready(self) -> bool:
        return self.vocabulary is not None

    def compute(self, batch: Batch, node: Node) -> Column:
        assert self.vocabulary
        words = map(as_word, texts_by_row(batch, node))
        return torch.tensor(self.vocabulary(words))

    def input_types(self) -> dict[Property, InputType]:
        found = type_of_words(self.vocabulary.numbers) if self.vocabulary else None
        return {self.inputs[0]: found} if found else {}

    def state(self) -> SavedState:
        assert self.vocabulary
        return SavedState({"words": list(self.vocabulary.numbers)})

    def restore(self, state: SavedState) -> None:
        self.vocabulary = WordIndex(state.values["words"])


class _Bags(NamedTuple):
    """What an EmbeddingBag takes: the numbers of all texts' pieces end to end, and where those of each text start."""

    numbers: Tensor
    starts: Tensor


class _BagCache(dict[str, bytes]):
    """The numbers of each text seen so far, packed as bytes, so that a batch is one join and no Python loop."""

    def __init__(self, encode: Callable[[str], list[int]]) -> None:
        self._encode = encode

    def __missing__(self, text: str) -> bytes:
        if len(self) >= _TEXTS_KEPT:
            self.clear()
        packed = array("q", self._encode(text)).tobytes()
        self[text] = packed
        return packed

    def bags(self, texts: list[str], device: torch.device) -> _Bags:
        packed = list(map(self.__getitem__, texts))
        sizes = np.fromiter(map(len, packed), np.int64, len(packed)) // _BYTES_A_NUMBER
        numbers = np.frombuffer(bytearray().join(packed), np.int64)
        starts = sizes.cumsum() - sizes
        return _Bags(torch.from_numpy(numbers).to(device), torch.from_numpy(starts).to(device))


class _WordVectors(nn.Module):
    """The mean of a text's learned vectors, plus the mean of its fixed ones."""

    fixed: Tensor

    def __init__(self, words: int, pretrained: int, size: int) -> None:
        super().__init__()
        self.learned = nn.EmbeddingBag(words, size, mode="mean")
        nn.init.normal_(self.learned.weight, std=0.1)
        self.register_buffer("fixed", torch.zeros(pretrained, size))

    def forward(self, learned: _Bags, fixed: _Bags | None) -> Tensor:
        vectors: Tensor = self.learned(learned.numbers, learned.starts)
        if fixed is None:
            return vectors
        return vectors + nn.functional.embedding_bag(fixed.numbers, self.fixed, fixed.starts)


class EmbedderLearner(TorchLearner):
    """A vector for each row's word, tag or category; for several words, their mean.

    Args:
        name: what its vocabulary is called.
        size: how many numbers a vector has.
        source: text on the same rows; or the text of a whole, whose words then are the rows.
        vectors: a GloVe or word2vec text file. Its vectors are fixed, and what is learned is added to them. They are
            saved with the model, so only training needs the file.
        pieces: splits a row's text into what is embedded. `word_pieces` helps with words that training never saw.
        min_count: what is rarer in the training data shares one vector with what is unseen.
        learning_rate: its own rate, in place of the program's.
    """

    reads_text = True
    local_arguments = ("vectors",)

    def __init__(
        self,
        name: str,
        size: int,
        source: Property,
        *,
        vectors: str | PathLike[str] | None = None,
        pieces: Callable[[str], Iterable[str]] = str.split,
        min_count: int = 2,
        learning_rate: float | None = None,
    ) -> None:
        super().__init__(source, learning_rate=learning_rate)
        self.name = name
        self.size = size
        self.vectors = vectors
        self.pieces = pieces
        self.min_count = min_count
        self._set_vocabularies(WordIndex(), WordIndex())

    def settings(self) -> dict[str, Any]:
        return {"name": self.name, "size": self.size, "pieces": getattr(self.pieces, "__name__", None)}

    def prepare(self, batches: Iterable[Batch], node: Node) -> None:
        text_counts = Counter[str]()
        for batch in batches:
            text_counts.update(_texts(batch, node))
        piece_counts = Counter[str]()
        for text, count in text_counts.items():  # each distinct text is split once
            for piece in self.pieces(text):
                piece_counts[piece] += count
        pretrained: list[str] = []
        vectors = np.empty((0, self.size), dtype=np.float32)
        if self.vectors:
            pretrained, vectors = read_vectors(Path(self.vectors), self.size)
        self._set_vocabularies(WordIndex.from_counts(piece_counts, self.min_count), WordIndex(pretrained))
        self.sizes = {"words": len(self.vocabulary), "pretrained": len(self.pretrained)}
        module = self.build(**self.sizes)
        module.fixed[1:] = torch.from_numpy(vectors)
        self.module = module

    def build(self, **sizes: Any) -> _WordVectors:
        return _WordVectors(sizes["words"], sizes["pretrained"], self.size)

    def compute(self, batch: Batch, node: Node) -> Column:
        texts = _texts(batch, node)
        learned = self._learned.bags(texts, batch.device)
        fixed = self._fixed.bags(texts, batch.device) if self.pretrained.numbers else None
        module = self.built(batch, node)
        vectors: Tensor = module(learned, fixed)
        if batch.drops_words:  # so that a row's label must also be learned from the words around it
            is_kept = torch.rand(len(vectors), 1, device=vectors.device) >= _WORD_DROPOUT
            vectors = vectors * is_kept
        return vectors

    def input_types(self) -> dict[Property, InputType]:
        if self.pieces not in (str.split, word_pieces):  # any other function's pieces may be anything
            return {}
        found = type_of_words(piece for piece in self.vocabulary.numbers if " " not in piece)
        return {self.inputs[0]: found} if found else {}

    def state(self) -> SavedState:
        state = super().state()
        state.values["words"] = list(self.vocabulary.numbers)
        state.values["pretrained"] = list(self.pretrained.numbers)
        return state

    def restore(self, state: SavedState) -> None:
        super().restore(state)
        self._set_vocabularies(WordIndex(state.values["words"]), WordIndex(state.values["pretrained"]))

    def _set_vocabularies(self, vocabulary: WordIndex, pretrained: WordIndex) -> None:
        """Take the words with learned vectors and those with fixed ones, and start their caches anew."""
        self.vocabulary = vocabulary
        self.pretrained = pretrained
        self._learned = _BagCache(self._learned_numbers)
        self._fixed = _BagCache(self._fixed_numbers)

    def _learned_numbers(self, text: str) -> list[int]:
        return self.vocabulary(self.pieces(text))

    def _fixed_numbers(self, text: str) -> list[int]:
        """Return the pretrained number of each word that has one, as it is written or else in small letters."""
        known = self.pretrained.numbers
        numbers = [known.get(word) or known.get(word.lower()) for word in text.split()]
        return [number for number in numbers if number]


def _texts(batch: Batch, node: Node) -> list[str]:
    """Return the node's first input as one text for each row."""
    values = texts_by_row(batch, node)
    if set(map(type, values)) == {str}:  # the usual case, checked without a Python loop
        return values
    return [as_text(value) for value in values]
