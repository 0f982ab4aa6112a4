from itertools import permutations
from math import log1p

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regr import Concept
from regr.errors import DeclarationError, InputError
from regr.sensor import AncestorSensor, DependencySensor, Parser, ReaderSensor, SensorError, SyntaxSensor
from regr.sensor.batch import Batch
from regr.sensor.wiring import wire


@st.composite
def forests(draw):
    """Each row's head, or None for a root."""
    order = draw(st.permutations(range(draw(st.integers(2, 8)))))
    heads = {row: draw(st.sampled_from([*order[:place], None])) for place, row in enumerate(order)}
    return [heads[row] for row in sorted(heads)]


def tree_features(samples):
    sentence, word, pair = map(Concept, ("sentence", "word", "pair"))
    sentence.contains(word)
    pair.has_a(word, word)
    word["head"], word["x"] = ReaderSensor("heads"), ReaderSensor("x")
    pair["ancestor"] = AncestorSensor(word["head"], word["x"])
    pair["dependency"] = DependencySensor(word["head"], word["x"])
    batch = Batch(wire(word.graph), samples)
    return np.hstack([batch[pair["ancestor"]], batch[pair["dependency"]]])


@settings(max_examples=40)
@given(st.lists(forests(), min_size=1, max_size=3))
def test_tree_features_match_a_walk_up_the_tree(trees):
    samples, expected = [], []
    for heads in trees:
        offsets = [0 if head is None else head - row for row, head in enumerate(heads)]
        samples.append({"heads": offsets, "x": [row + 1 for row in range(len(heads))]})
        for first, second in permutations(range(len(heads)), 2):
            paths = [[first], [second]]
            for path in paths:
                while path[-1] is not None:
                    path.append(heads[path[-1]])
            common = next(row for row in paths[0] if row in paths[1])
            arcs = [(first + 1) * (heads[first] == second), (second + 1) * (heads[second] == first)]
            expected.append([0 if common is None else common + 1, *arcs, *(log1p(p.index(common)) for p in paths)])
    assert np.allclose(tree_features(samples), expected)


@pytest.mark.parametrize("heads", [[1, -1], [2, 0], [0, -2]])
def test_heads_that_are_no_tree_are_refused(heads):
    with pytest.raises(InputError, match=r"word\['head'\] is no tree in sample 1"):
        tree_features([{"heads": [0, -1], "x": [1, 2]}, {"heads": heads, "x": [1, 2]}])


def test_a_phrase_takes_the_parse_of_its_topmost_word(text, read):
    spacy = pytest.importorskip("spacy")
    parsed = []

    @spacy.Language.component("fixed_parse")
    def fixed_parse(document):
        parsed.append(document)
        words = ["Ada", "Lake", "works", "for", "Northwind", "Press"]
        assert [token.text for token in document] == words
        roles = ["compound", "nsubj", "ROOT", "prep", "compound", "pobj"]
        return spacy.tokens.Doc(document.vocab, words, heads=[1, 2, 2, 2, 5, 3], deps=roles)

    pipeline = spacy.blank("en")
    pipeline.add_pipe("fixed_parse")
    _, word, _ = text
    parser = Parser(pipeline)
    for field in ("role", "head", "tag"):
        word[field] = SyntaxSensor(parser, field, word["text"])
    samples = [{"words": ["Ada Lake", "works", "for", "Northwind Press"]}]
    assert read(word["role"], samples) == ["nsubj", "ROOT", "prep", "pobj"]
    assert read(word["head"], samples) == [1, 0, -1, -1]
    assert len(parsed) == 1
    with pytest.raises(SensorError, match="the pipeline gives no tag"):
        read(word["tag"], samples)


def test_a_missing_pipeline_says_how_to_get_one():
    with pytest.raises(DeclarationError, match="spacy download"):
        Parser("no_such_pipeline")([("word",)])


def test_a_parser_keeps_only_so_many_rows(monkeypatch):
    spacy = pytest.importorskip("spacy")
    monkeypatch.setattr("regr.sensor.syntax._MOST_ROWS_KEPT", 20)
    parser = Parser(spacy.blank("en"))
    for number in range(10):
        [analyses] = parser([(str(number),) * 15])
        assert len(analyses) == 15
        assert sum(map(len, parser._parsed)) <= 20 + 15
