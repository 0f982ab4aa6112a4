"""Similarities between candidates."""

import numpy as np
import pytest
from pytest import approx

from regr.errors import InputError
from regr.experts import Candidate, Cosine, Gaussian, Match, MinHash, Ratio, State, text_kernels


def similarity(kernel, *candidates):
    codes = kernel.encode([c if isinstance(c, Candidate) else Candidate.whole(State(c)) for c in candidates])
    return kernel.similarity(codes[:1], codes[1:])[0].tolist()


def value(candidate):
    return candidate.value


def marked(text, phrase):
    return Candidate(State(text), phrase, text, text.index(phrase), text.index(phrase) + len(phrase))


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        (Match, ["a", "a", "b"], [1, 0]),
        (Cosine, [[3, 4], [4, 3], [-3, -4], [0, 0]], [24 / 25, 0, 0]),
        (Ratio, [[1, 0], [3, 0], [0, 3]], [(2 / 4 + 1) / 2, (1 / 2 + 1 / 4) / 2]),
        (Gaussian, [[0, 0], [1, 1]], [np.exp(-2)]),
    ],
)
def test_each_kind(kind, values, expected):
    assert similarity(kind("kernel", value), *values) == approx(expected)


def test_minhash_estimates_jaccard():
    same, near, far = similarity(MinHash("spelling", value), "Washington", "WASHINGTON", "Washingtons", "Oslo")
    assert (same, far) == (1, 0)
    assert near == approx(9 / 12, abs=0.2)  # ten and eleven runs of three characters, nine of them shared


def test_the_six_kernels_of_the_thesis():
    pair = marked("Ada met #bo", "Ada"), marked("we saw Ada", "Ada")
    found = {kernel.name: similarity(kernel, *pair)[0] for kernel in text_kernels(embed=lambda phrase: [1, 2])}
    assert found == approx({
        "part of speech": 1, "embedding": 1, "spelling": 1, "text length": 11 / 12, "# and @": (1 / 2 + 1) / 2,
        # PROPN NOUN PUNCT NOUN against PRON NOUN PROPN
        "text's parts of speech": (1 + 2) / (6 * 3) ** 0.5,
    })  # fmt: skip


@pytest.mark.parametrize(("kind", "values"), [(Cosine, [[1], [1, 2]]), (Gaussian, [np.nan, 1]), (Ratio, [-1, 1])])
def test_bad_features_name_the_kernel(kind, values):
    with pytest.raises(InputError, match="'mine'"):
        similarity(kind("mine", value), *values)
