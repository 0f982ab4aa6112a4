"""A tuning that is saved comes back equal, and decodes the same."""

from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regr import Concept, Decoder, Graph, Tuned, load_ontology
from regr.tuning.answers import KINDS
from regr.tuning.decision import DecodingChoices
from regr.tuning.name_counts import NameCounts
from regr.tuning.report import TuningReport, TuningStep
from regr.tuning.rescorer import EvidenceSource, LinearPass, Rescorer
from regr.tuning.rules import MinedRule, RuleKind

TEXTS = st.text(max_size=4)
NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
COUNTS = st.integers(1, 10**9)
WEIGHTS = st.dictionaries(TEXTS, NUMBERS, max_size=2)


def by_kind(members):
    return st.lists(members, min_size=len(KINDS), max_size=len(KINDS))


def few(members):
    return st.lists(members, max_size=2)


@st.composite
def rules(draw):
    kind = draw(st.sampled_from(["chain", "subclass"]))
    steps = [st.tuples(TEXTS, st.booleans())] * (2 if kind == "chain" else 1)
    return MinedRule(kind, *draw(st.tuples(st.tuples(*steps), TEXTS, COUNTS, COUNTS, NUMBERS, NUMBERS, NUMBERS, TEXTS)))


@st.composite
def name_counts(draw):
    counts = NameCounts()
    for pattern in draw(few(st.tuples(TEXTS, TEXTS, TEXTS))):
        counts.right[pattern] = draw(COUNTS)
        counts.wrong[pattern] = draw(COUNTS)
    return counts


PASSES = st.builds(LinearPass, st.dictionaries(TEXTS, WEIGHTS, max_size=2), WEIGHTS, WEIGHTS)
SPREADS = by_kind(st.floats(1e-9, 1e9))
TAILS = by_kind(st.lists(NUMBERS, min_size=2, max_size=2))
SOURCES = few(st.sampled_from(get_args(EvidenceSource)))
RESCORERS = st.builds(Rescorer, SOURCES, by_kind(NUMBERS), SPREADS, TAILS, name_counts(), PASSES, few(rules()), PASSES)
STEPS = st.builds(TuningStep, TEXTS, NUMBERS, st.none() | NUMBERS, st.booleans())
BROKEN = st.dictionaries(TEXTS, COUNTS, max_size=2)
TUNINGS = st.builds(
    Tuned,
    st.sampled_from(["f1", "probabilities"]),
    st.none() | RESCORERS,
    st.builds(DecodingChoices, by_kind(NUMBERS), NUMBERS, WEIGHTS),
    st.builds(TuningReport, TEXTS, NUMBERS, NUMBERS, NUMBERS, NUMBERS, few(STEPS), BROKEN, few(TEXTS)),
    st.none() | by_kind(NUMBERS),
    few(TEXTS),
    few(TEXTS),
    few(rules()),
    st.booleans(),
)


@settings(max_examples=25)
@given(TUNINGS)
def test_any_tuning_comes_back(tmp_path_factory, tuned):
    folder = tmp_path_factory.getbasetemp() / "tuning"
    tuned.save(folder)
    assert Tuned.load(folder) == tuned


@pytest.mark.parametrize("seed", range(3))
def test_a_learned_tuning_decodes_and_explains_the_same(seed, tmp_path):
    rng = np.random.default_rng(seed)
    names = ["a", "b", "c", "d"]
    concepts = list(map(Concept, names))
    gold = rng.random((200, 4)) < rng.uniform(0.2, 0.6, 4)
    child, parent, follower = rng.permutation(4)[:3]
    concepts[child].is_a(concepts[parent])
    gold[:, parent] |= gold[:, child]
    gold[:, follower] = gold[:, child]  # for a rule to be mined
    scores = rng.normal(gold * rng.uniform(1, 4, 4) - 4)

    graph = Graph(*concepts)
    tuned = Decoder(graph, names).tune(scores, gold=gold)
    assert not tuned.changes_nothing
    tuned.save(tmp_path)
    assert Tuned.load(tmp_path) == tuned
    before = Decoder(graph, names, tuned=tuned)
    after = Decoder(graph, names, tuned=tmp_path)
    assert (after(scores).labels == before(scores).labels).all()
    assert str(after.why(names[follower], 0, scores[:1])) == str(before.why(names[follower], 0, scores[:1]))


@st.composite
def well_formed_rules(draw):
    kind = draw(st.sampled_from(get_args(RuleKind)))
    first, second = draw(st.permutations([f"http://example.org/{name}" for name in "ABC"]))[:2]
    steps = st.tuples(st.sampled_from([f"http://example.org/{name}" for name in "pqr"]), st.booleans())
    body = (draw(steps), draw(steps)) if kind == "chain" else (draw(steps),)
    head = {"domain": first, "functional": body[0][0]}.get(kind, "http://example.org/s")
    if kind in ("subclass", "disjoint"):
        return MinedRule(kind, ((first, False),), second, 99, 99)
    return MinedRule(kind, body, head, 99, 99)


@pytest.mark.parametrize("suffix", [".ttl", ".owl", ".ofn"])
@settings(max_examples=15)
@given(rule=well_formed_rules(), swrl=st.booleans())
def test_a_mined_rule_comes_back_from_its_ontology(tmp_path_factory, suffix, rule, swrl):
    path = tmp_path_factory.getbasetemp() / f"mined{suffix}"
    Tuned("f1", None, DecodingChoices(), TuningReport("", 0, 0, 0, 0), mined=[rule]).save_rules(path, swrl=swrl)
    assert list(load_ontology(path).axioms) == [rule.swrl_rule() if swrl else rule.axiom()]
