"""Kernels: the ways in which two candidates can be alike."""

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist

from regr.errors import DeclarationError, InputError
from regr.experts.advice import Candidate, Floats
from regr.experts.fingerprints import code, mix, to_json
from regr.experts.words import WORD, neighbours, rough_tags

Tagger = Callable[[Sequence[str]], Sequence[str]]
_WIDTH = 64  # of the vectors that words and tags are hashed into


class Kernel(ABC):
    """A similarity from 0 to 1 between candidates.

    Args:
        feature: takes a candidate, and returns what the kernel compares.
        threshold: the least similarity of a neighbour.
        enough: how many neighbours it takes for the neighbourhood to count in full.
    """

    def __init__(
        self, name: str, feature: Callable[[Candidate], Any], *, threshold: float = 0.5, enough: int = 10
    ) -> None:
        if not 0 < threshold <= 1 or enough < 1:
            raise DeclarationError(f"Kernel {name!r} needs a threshold above 0 and up to 1, and enough of 1 or more.")
        self.name, self.feature, self.threshold, self.enough = name, feature, threshold, enough

    def encode(self, candidates: Sequence[Candidate]) -> NDArray[Any]:
        """Return all that `similarity` needs to know of the candidates, [candidates, width]."""
        features = [self.feature(candidate) for candidate in candidates]
        try:
            codes = np.array(features, dtype=np.float32).reshape(len(features), -1)
        except (TypeError, ValueError) as error:
            raise InputError(f"Kernel {self.name!r} needs equally many numbers for each candidate: {error}") from error
        if not np.isfinite(codes).all():
            raise InputError(f"Kernel {self.name!r} was given NaN or infinity. Have its feature return finite numbers.")
        return codes

    @abstractmethod
    def similarity(self, first: NDArray[Any], second: NDArray[Any]) -> Floats:
        """Compare two sets of encoded candidates, [first, second]."""

    def nearness(self, first: NDArray[Any], second: NDArray[Any]) -> Floats:
        """Return the similarity of neighbours, and 0 for the rest (Philipp 2018, eq. 5.9)."""
        similarity = self.similarity(first, second).astype(np.float32, copy=False)
        return similarity * (similarity >= self.threshold - 1e-6)


class Match(Kernel):
    """1 where the features are equal, and 0 elsewhere."""

    def encode(self, candidates: Sequence[Candidate]) -> NDArray[Any]:
        return np.array([[code(to_json(self.feature(candidate)))] for candidate in candidates], dtype=np.int64)

    def similarity(self, first: NDArray[Any], second: NDArray[Any]) -> Floats:
        return np.asarray(first == second.T, dtype=np.float32)


class Cosine(Kernel):
    """The cosine between two vectors. A vector of zeros, as for an unknown word, has no neighbours."""

    def encode(self, candidates: Sequence[Candidate]) -> NDArray[Any]:
        vectors = super().encode(candidates)
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))

    def similarity(self, first: NDArray[Any], second: NDArray[Any]) -> Floats:
        return np.asarray(np.clip(first @ second.T, 0, 1))


class Ratio(Kernel):
    """The smaller of two counts over the larger, each plus one; of several counts, the mean of that."""

    def encode(self, candidates: Sequence[Candidate]) -> NDArray[Any]:
        counts = super().encode(candidates)
        if (counts < 0).any():
            raise InputError(f"Kernel {self.name!r} compares counts, and was given {counts.min():g}. Use Gaussian.")
        return np.asarray(counts + 1)

    def similarity(self, first: NDArray[Any], second: NDArray[Any]) -> Floats:
        ratios = (np.minimum.outer(a, b) / np.maximum.outer(a, b) for a, b in zip(first.T, second.T, strict=True))
        return np.asarray(sum(ratios) / first.shape[1])


class Gaussian(Kernel):
    """exp(-d²) for the distance d between two points. Scale the feature so that a distance of 1 is far."""

    def similarity(self, first: NDArray[Any], second: NDArray[Any]) -> Floats:
        return np.asarray(np.exp(-cdist(first, second, "sqeuclidean")))


class MinHash(Kernel):
    """An estimate of the Jaccard similarity between two texts' sets of three characters in a row."""

    hashes = 32

    def encode(self, candidates: Sequence[Candidate]) -> NDArray[Any]:
        texts = [f" {self.feature(candidate)} ".casefold().ljust(3) for candidate in candidates]
        shingles = np.array([_bucket(text[at : at + 3], 2**32) for text in texts for at in range(len(text) - 2)])
        starts = np.cumsum([0] + [len(text) - 2 for text in texts[:-1]])
        least = [np.minimum.reduceat(mix(shingles, code(str(seed))), starts) for seed in range(self.hashes)]
        return np.asarray(np.stack(least, axis=1) >> 16, dtype=np.int16)

    def similarity(self, first: NDArray[Any], second: NDArray[Any]) -> Floats:
        equal = np.zeros((len(first), len(second)), dtype=np.uint8)
        for ours, theirs in zip(first.T, np.ascontiguousarray(second.T), strict=True):
            equal += ours[:, None] == theirs
        return equal / np.float32(self.hashes)


def text_kernels(tag: Tagger = rough_tags, embed: Callable[[str], ArrayLike] | None = None) -> list[Kernel]:
    """Return the six kernels of Philipp (2018, table 7.1).

    Args:
        tag: gives the parts of speech of a text's words.
        embed: gives a phrase's pretrained vector. Left out, the vector counts its words and the two to either side.
    """

    @lru_cache(maxsize=256)
    def tagged(text: str) -> tuple[list[int], list[int], Sequence[str], Floats]:
        words = list(WORD.finditer(text))
        tags = tag([word[0] for word in words])
        return [word.start() for word in words], [word.end() for word in words], tags, _bag(tags)

    def part_of_speech(candidate: Candidate) -> list[str]:
        starts, ends, tags, _ = tagged(candidate.text)
        return sorted(set(tags[bisect_right(ends, candidate.start) : bisect_left(starts, candidate.end)]))

    def vector(candidate: Candidate) -> ArrayLike:
        if embed is not None:
            return embed(candidate.phrase)
        before, after = neighbours(candidate)
        return _bag([word.casefold() for word in (*before[-2:], *candidate.phrase.split(), *after[:2])])

    marks = lru_cache(maxsize=1)(lambda text: (text.count("#"), text.count("@")))
    return [
        Match("part of speech", part_of_speech),
        Cosine("embedding", vector),
        MinHash("spelling", lambda candidate: candidate.phrase),
        Ratio("text length", lambda candidate: len(candidate.text), threshold=0.7, enough=25),
        Ratio("# and @", lambda candidate: marks(candidate.text), threshold=0.7, enough=25),
        Cosine("text's parts of speech", lambda candidate: tagged(candidate.text)[3], threshold=0.7, enough=25),
    ]


def _bucket(text: str, buckets: int) -> int:
    return crc32(text.encode(errors="surrogatepass")) % buckets


def _bag(words: Sequence[str]) -> Floats:
    return np.bincount([_bucket(word, _WIDTH) for word in words], minlength=_WIDTH).astype(np.float32)
