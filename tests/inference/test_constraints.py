"""The constraint language on the jobs that it is for."""

import runpy
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import regr
from regr import Concept, count, exists, forbid_overlaps
from regr.errors import InputError
from regr.inference import ContradictionError
from regr.logic.grounding import joins

x, y, z = regr.variables("x y z")


def rows(out, column=0):
    return np.flatnonzero(out.labels[:, column]).tolist()


@pytest.fixture
def spans():
    span = Concept("span")
    span.declare("start", "end")
    span.graph.require((span(x) & span(y) & (x != y)) >> ((x["end"] <= y["start"]) | (y["end"] <= x["start"])))
    return regr.Decoder(span.graph)


def test_spans_match_interval_scheduling(spans, monkeypatch):
    monkeypatch.setattr(joins, "PAIRS_AT_ONCE", 500)
    rng = np.random.default_rng(0)
    start, scores = rng.integers(150, size=200), rng.normal(size=200)
    end = start + rng.integers(1, 6, 200)
    best = np.zeros(end.max() + 1)
    for place in range(1, len(best)):
        best[place] = max([best[place - 1], *(best[start] + scores)[end == place]])
    out = spans(scores[:, None], samples=np.zeros(200), observed={"start": start, "end": end})
    assert scores[rows(out)].sum() == pytest.approx(best[-1])


def test_a_row_without_the_property_is_out_of_the_constraint(spans):
    for start in (np.ma.array([0, 0, 0], mask=[0, 0, 1]), [0, 0, None], [0, 0, np.nan]):
        assert rows(spans([[1], [2], [1]], samples=[0] * 3, observed={"start": start, "end": [1] * 3})) == [1, 2]


def test_observed_values_are_required_and_checked(spans):
    with pytest.raises(InputError, match="A constraint reads 'end'"):
        spans([[1.0]], observed={"start": [0]})
    with pytest.raises(InputError, match="compares text with a number"):
        spans([[1.0], [1.0]], samples=[0, 0], observed={"start": ["a", "b"], "end": [1, 2]})


def test_bio_order_matches_enumeration():
    begin, inside = Concept("begin"), Concept("inside")
    begin.not_a(inside)
    begin.declare("place")
    begin.graph.require(inside(y) >> exists(x, (x["place"] + 1 == y["place"]) & (begin(x) | inside(x))))
    scores = np.random.default_rng(0).normal(size=(40, 6, 2))
    out = regr.Decoder(begin.graph, [begin, inside])(
        scores.reshape(-1, 2), samples=np.arange(40).repeat(6), observed={"place": np.tile(np.arange(6), 40)}
    )
    valid = [tags for tags in product("OBI", repeat=6) if "OI" not in "O" + "".join(tags)]
    table = np.array(valid)[..., None] == np.array(["B", "I"])
    assert np.array_equal(out.labels.reshape(40, 6, 2), table[np.einsum("stc,vtc->sv", scores, table).argmax(1)])


def test_a_rule_for_some_samples_only():
    answer = Concept("answer")
    answer.declare("genre")
    answer.graph.require((x["genre"] == "quiz") >> (count(y, answer(y)) == 1))
    out = regr.Decoder(answer.graph)(
        [[-2], [-1], [1], [2], [1], [2]], samples=list("aabbcc"), observed={"genre": ["quiz"] * 4 + ["poll"] * 2}
    )
    assert rows(out) == [1, 3, 4, 5]


def test_counts_by_container():
    sentence, word, verb, noun = map(Concept, ["sentence", "word", "verb", "noun"])
    has = sentence.contains(word)
    verb.is_a(word)
    noun.is_a(word)
    verbs, nouns = (count(y, has(x, y) & kind(y)) for kind in (verb, noun))
    word.graph.require(sentence(x) >> ((verbs >= 1) & (nouns <= verbs)))
    decoder = regr.Decoder(word.graph, [verb, noun])
    scores = np.array([[0, 0], [0, 0], [-1, 3], [-5, 2], [-3, -1], [-2, -1]])
    out = decoder(scores, true={sentence: [0, 1], has: [(0, 2), (0, 3), (1, 4), (1, 5)]})
    assert (rows(out, 0), rows(out, 1)) == ([2, 5], [2])
    with pytest.raises(InputError, match="follows sentence_contains_word: say which rows it joins"):
        decoder(scores, true={sentence: [0, 1]})


def test_a_concept_with_three_arguments():
    person, place, trip = Concept("person"), Concept("place"), Concept("trip")
    person.not_a(place)
    trip.has_a(who=person, origin=place, goal=place)
    graph = trip.graph
    graph.require(trip(x, y, z) >> (y != z))
    arguments = {
        graph.argument(k): [(3, first), (4, second)] for k, (first, second) in enumerate([(0, 0), (1, 1), (2, 1)])
    }
    scores = [[1, -1, 0], [-1, 1, 0], [1, -1, 0], [0, 0, 5], [0, 0, 9]]
    out = regr.Decoder(graph, [person, place, trip])(scores, true=arguments)
    assert [rows(out, k) for k in range(3)] == [[0], [1, 2], [3]]


@pytest.mark.parametrize(("weight", "expected"), [(0.5, [0, 1, 2]), (1.5, [1, 2]), (4, [2])])
def test_a_soft_constraint_costs_its_weight_for_each_binding(weight, expected):
    chosen = Concept("chosen")
    chosen.graph.require(~(chosen(x) & chosen(y) & (x < y)), weight=weight)
    assert rows(regr.Decoder(chosen.graph)([[2], [3], [4]], samples=[0] * 3)) == expected


def test_a_closed_relation_needs_its_witness_among_the_candidates():
    child, parent_of = Concept("child"), Concept("parent_of", relation=True)
    graph = regr.Graph(child, parent_of)
    graph.require(child(y) >> exists(x, parent_of(x, y)))
    arguments = ([[2.0], [2.0]], [(0, 1)], [[-1.0]])
    assert rows(regr.Decoder(graph)(*arguments)) == [0, 1]
    graph.close(parent_of)
    out = regr.Decoder(graph)(*arguments)
    assert (rows(out), out.pair_labels.tolist()) == ([1], [[True]])


def test_a_long_chain_of_equivalences_stays_small():
    bits = [Concept(f"bit{k}") for k in range(24)]
    parity = bits[0](x)
    for bit in bits[1:]:
        parity = parity != bit(x)
    graph = regr.Graph(*bits)
    graph.require(parity)
    assert regr.Decoder(graph, bits)(np.arange(1.0, 25)[None]).labels[0].tolist() == [False] + [True] * 23


def test_sudoku():
    program = runpy.run_path(str(Path(__file__).parents[2] / "programs" / "sudoku.py"))
    grid = program["solve"](program["PUZZLE"])
    boxes = grid.reshape(3, 3, 3, 3).swapaxes(1, 2).reshape(9, 9)
    assert (np.sort([grid, grid.T, boxes]) == np.arange(1, 10)).all()
    assert all(given in (".", str(digit)) for given, digit in zip(program["PUZZLE"], grid.ravel(), strict=True))
    with pytest.raises(ContradictionError, match=r"one 5 in each column.*\n  fixed: d5\(0\), d5\(72\)"):
        program["solve"]("5" + "." * 71 + "5" + "." * 8)


def test_numbers_that_are_given_as_text_are_not_put_in_the_wrong_order():
    span = Concept("span")
    span.declare("start", "end")
    forbid_overlaps(span)
    decoder = regr.Decoder(span.graph, [span])

    def decode(start, end):
        observed = {"start": start, "end": end}
        return decoder([[2.0], [1.0]], samples=[0, 0], observed=observed).labels.ravel().tolist()

    with pytest.raises(InputError, match="Give them as numbers"):
        decode(["9", "10"], ["12", "11"])
    assert decode(["09", "10"], ["12", "11"]) == [True, False]
    assert decode(["2026-01-09", "2026-01-12"], ["2026-01-12", "2026-01-13"]) == [True, True]
