import csv
import json
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from pandas import DataFrame
from scipy.special import expit, logit
from typer.testing import CliRunner

import regr
from regr import Concept, Graph, InputError, TooLittleGoldError, Tuned
from regr.cli.commands import app
from regr.graph import axioms as ax
from regr.graph.swrl import SwrlRule

TITLES = ["sample", "subject", "predicate", "object", "confidence"]
ONTOLOGY = """
@prefix : <http://example.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:Person a owl:Class . :bornIn a owl:ObjectProperty ; rdfs:domain :Person .
:locatedIn a owl:ObjectProperty . :citizenOf a owl:ObjectProperty .
"""


def documents(count, seed):
    """A timid model's answers, which lack half of the citizenships, and the gold."""
    random = np.random.default_rng(seed)
    answers, gold = [], []
    for number in range(count):
        person, city, country, town = (f"{noun}{seed}x{number}" for noun in ("person", "city", "country", "town"))
        true = [(person, "bornIn", city), (city, "locatedIn", country), (person, "citizenOf", country)]
        gold += [(f"d{number}", *fact) for fact in true]
        given = [(fact, -1) for fact in true[: 2 + number % 2]] + [((person, "bornIn", town), -3)]
        answers += [(f"d{number}", *fact, 1 / (1 + np.exp(-random.normal(mean)))) for fact, mean in given]
    return DataFrame(answers, columns=TITLES), DataFrame(gold, columns=TITLES[:4])


def f1(decoded, gold):
    found, true = set(decoded.triples), set(map(tuple, gold[TITLES[1:4]].values))
    return 2 * len(found & true) / (len(found) + len(true))


@pytest.fixture(scope="module")
def ontology(tmp_path_factory):
    path = tmp_path_factory.mktemp("tuning") / "places.ttl"
    path.write_text(ONTOLOGY)
    return path


@pytest.fixture(scope="module")
def tuned(ontology):
    return regr.tune_facts(ontology, *documents(60, 0))


def test_the_expected_f1_is_met_on_other_documents_and_beats_every_threshold(ontology, tuned):
    answers, gold = documents(200, 1)
    reached = f1(regr.decode_facts(ontology, answers, tuned=tuned), gold)
    is_true = answers.merge(gold, how="left", indicator=True)["_merge"] == "both"
    kept = [answers.confidence >= cut for cut in answers.confidence]
    assert reached > max(2 * (is_true & each).sum() / (each.sum() + len(gold)) for each in kept) + 0.08
    assert reached == pytest.approx(tuned.report.expected, abs=0.05)


def test_a_mined_rule_adds_a_fact_and_says_so(ontology, tuned):
    facts = [("d", "Ada", "bornIn", "London", 0.4), ("d", "London", "locatedIn", "England", 0.4)]
    decoded = regr.decode_facts(ontology, DataFrame(facts, columns=TITLES), tuned=tuned)
    [added] = list(decoded)[2:]  # and not "Ada type Person": the gold has no classes
    assert (added.subject, added.predicate, added.object, added.change) == ("Ada", "citizenOf", "England", "added")
    assert added.axioms[0].startswith("mined: bornIn o locatedIn SubPropertyOf citizenOf (60 of 60, weight ")
    assert set(map(str, added.facts)) == {"Ada bornIn London", "London locatedIn England"}
    assert "1 implied facts are left out" in str(decoded)


def test_one_stray_class_among_the_answers_does_not_bring_back_the_implied_ones(ontology):
    answers, gold = documents(30, 0)
    answers.loc[len(answers)] = ["d0", "someone", "type", "Person", 0.9]
    decoded = regr.decode_facts(ontology, answers, tuned=regr.tune_facts(ontology, answers, gold))
    assert [fact.subject for fact in decoded if fact.predicate == "type"] == ["someone"]


def test_hard_axioms_overrule_mined_rules_and_trusted_facts_stay(ontology, tuned):
    graph = regr.load_ontology(ontology)
    graph.add([ax.Characteristic("Functional", regr.graph.expressions.Role(graph["citizenOf"].iri))])
    facts = [("Ada", "bornIn", "London", 0.9), ("London", "locatedIn", "England", 0.9)]
    decoded = regr.decode_facts(graph, facts, known=[("Ada", "citizenOf", "France")], tuned=tuned)
    assert [target for _, predicate, target in decoded.triples if predicate == "citizenOf"] == ["France"]


def test_a_sample_is_decoded_alike_alone_and_among_others(ontology, tuned):
    answers, _ = documents(6, 2)
    together = regr.decode_facts(ontology, answers, tuned=tuned).to_frame()
    for sample, own in answers.groupby("sample"):
        alone = regr.decode_facts(ontology, own, tuned=tuned).to_frame()
        expected = together[together["sample"] == sample]
        assert sorted(zip(alone.object, alone.holds, alone.tuned, strict=True)) == sorted(
            zip(expected.object, expected.holds, expected.tuned, strict=True)
        )


def test_supports_match_counting_by_hand():
    random = np.random.default_rng(0)
    true = {
        (f"d{number}", f"e{first}", relation, f"e{second}")
        for number, relation, first, second in product(range(12), "pq", range(4), range(4))
        if first != second and random.random() < 0.45
    }
    gold = DataFrame(sorted(true), columns=TITLES[:4])
    tuned = regr.tune_facts(Graph(Concept("p", relation=True), Concept("q", relation=True)), gold, gold)
    assert tuned.changes_nothing

    def follow(step):
        return {(d, o, s) if step[1] else (d, s, o) for d, s, p, o in true if p == step[0][-1]}

    assert Counter(rule.kind for rule in tuned.mined).keys() == {"chain", "subproperty", "functional"}
    for rule in tuned.mined:
        cases = follow(rule.body[0])
        if rule.kind == "functional":
            fans = Counter((d, x) for d, x, _ in cases)
            assert (rule.support, rule.cases) == (list(fans.values()).count(1), len(fans))
            continue
        if rule.kind == "chain":
            cases = {(d, x, z) for d, x, y in cases for e, v, z in follow(rule.body[1]) if (d, y) == (e, v) and x != z}
        assert (rule.support, rule.cases) == (len(cases & follow((rule.head, False))), len(cases))


def test_gold_for_some_samples_and_spelt_otherwise_is_enough(ontology):
    answers, gold = documents(80, 0)
    gold = gold[:120].assign(subject=gold.subject.str.upper())
    report = regr.tune_facts(ontology, answers, gold).report
    assert report.data == "40 samples with 120 gold facts"
    assert report.expected > 0.85


def test_what_the_gold_does_not_describe_is_not_learned_to_be_false(ontology):
    answers, gold = (frame.drop(columns="sample") for frame in documents(80, 0))
    answers["confidence"] = expit(logit(answers.confidence) + 2)
    for partial in (gold[gold.predicate != "locatedIn"], gold[gold.predicate != "citizenOf"]):
        decoded = regr.decode_facts(ontology, answers, tuned=regr.tune_facts(ontology, answers, partial))
        kept = Counter(predicate for _, predicate, _ in decoded.triples)
        assert min(kept["locatedIn"], kept["citizenOf"]) > 20


def test_axioms_that_the_gold_often_breaks_are_reported(ontology):
    graph = regr.load_ontology(ontology)
    graph.add([ax.Characteristic("Functional", regr.graph.expressions.Role(graph["bornIn"].iri))])
    answers, gold = documents(20, 0)
    for number in range(7):
        gold.loc[len(gold)] = [f"d{number}", f"person0x{number}", "bornIn", f"town0x{number}"]
    assert regr.tune_facts(graph, answers, gold).report.broken == {"Functional: bornIn": 7}


@pytest.mark.parametrize("swrl", [False, True])
def test_rules_are_saved_as_an_ontology_that_implies_the_same(tuned, tmp_path, swrl):
    count = tuned.save_rules(tmp_path / "rules.ttl", swrl=swrl)
    graph = regr.load_ontology(tmp_path / "rules.ttl")
    assert len(graph.axioms) == count > 0
    assert all(isinstance(axiom, SwrlRule) == swrl for axiom in graph.axioms)
    facts = [("Ada", "bornIn", "London"), ("London", "locatedIn", "England")]
    assert ("Ada", "citizenOf", "England") in regr.decode_facts(graph, facts).triples


@pytest.mark.parametrize("swrl", [False, True])
def test_a_data_property_stays_one_in_the_saved_rules(tmp_path, swrl):
    path = tmp_path / "years.ttl"
    path.write_text(ONTOLOGY + ":year a owl:DatatypeProperty ; rdfs:range <http://www.w3.org/2001/XMLSchema#integer> .")
    answers, gold = documents(20, 0)
    for number in range(20):
        year = [f"d{number}", f"person0x{number}", "year", str(1800 + number)]
        gold.loc[len(gold)] = year
        answers.loc[len(answers)] = [*year, 0.4]
    regr.tune_facts(path, answers, gold).save(tmp_path / "tuned")
    Tuned.load(tmp_path / "tuned").save_rules(tmp_path / "rules.ttl", swrl=swrl)

    facts = [("Ada", "year", "1815", 0.8), ("Ada", "year", "1852", 0.6), ("Ada", "year", "long ago", 0.9)]
    decoded = regr.decode_facts(path, [*facts, ("Bob", "year", "1815", 0.8)], imports=[tmp_path / "rules.ttl"])
    assert decoded.triples == [("Ada", "year", "1815"), ("Bob", "year", "1815")]


def test_the_commands_agree_with_python(ontology, tuned, tmp_path):
    for name, frame in zip(("dev", "gold", "test"), (*documents(60, 0), documents(9, 1)[0]), strict=True):
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    dev, gold, test, out = (tmp_path / f"{name}.csv" for name in ("dev", "gold", "test", "out"))
    for words in (
        ["tune", ontology, dev, "--gold", gold, "--out", tmp_path / "t", "--rules", tmp_path / "r.owl"],
        ["decode", ontology, test, "--tuned", tmp_path / "t", "--output", out],
    ):
        CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    with out.open() as file:
        held = [
            (row["subject"], row["predicate"], row["object"]) for row in csv.DictReader(file) if row["holds"] == "1"
        ]
    assert held == regr.decode_facts(ontology, test, tuned=tuned).triples


def test_the_file_holds_everything(tuned, tmp_path):
    tuned.save(tmp_path)
    assert Tuned.load(tmp_path) == tuned


def test_format_1_still_decodes(ontology):
    facts = [("d", "Ada", "bornIn", "London", 0.4), ("d", "London", "locatedIn", "England", 0.4)]
    saved = Path(__file__).parent / "tuning_v1"
    decoded = regr.decode_facts(ontology, DataFrame(facts, columns=TITLES), tuned=saved)
    assert ("Ada", "citizenOf", "England") in decoded.triples


def test_bad_input_is_named(ontology, tuned, tmp_path):
    answers, gold = documents(20, 0)
    with pytest.raises(TooLittleGoldError, match="covers 3 entities"):
        regr.tune_facts(ontology, answers, gold[:3].assign(sample="elsewhere"))
    with pytest.raises(InputError, match="has samples"):
        regr.tune_facts(ontology, answers, gold[TITLES[1:4]])
    with pytest.raises(InputError, match="for other classes"):
        regr.decode_facts(Graph(Concept("cat")), [("Tom", "type", "cat")], tuned=tuned)
    with pytest.raises(InputError, match=r"has no tuning\.json"):
        Tuned.load(tmp_path)
    for content, message in (("[", "damaged"), (json.dumps(tuned.as_dict() | {"version": 99}), "Upgrade regr")):
        (tmp_path / "tuning.json").write_text(content)
        with pytest.raises(InputError, match=message):
            Tuned.load(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"predicates": [', '"predicates": [{},', "{} is no text"),
        ('"head": "', '"head": "\\ud800', "surrogates"),
        ('"functional"', '"function"', "'function' is none of"),
        ('"context"', '"contexts"', "'contexts' is none of"),
        ('"offset": 1.5834', '"offset": 1e999', "the number inf"),
        ('"cases": 60', '"cases": -2', "the count -2"),
        ('"f1": 1.0', '"f1": null', "NoneType"),
    ],
)
def test_a_wrong_value_in_the_file_is_named_on_loading(tmp_path, old, new, cause):
    text = (Path(__file__).parent / "tuning_v1" / "tuning.json").read_text()
    (tmp_path / "tuning.json").write_text(text.replace(old, new, 1))
    with pytest.raises(InputError, match=f"is damaged.*{cause}"):
        Tuned.load(tmp_path)


@pytest.mark.parametrize("namespace", ["", "http://example.org/things/"])
def test_names_that_are_alike_tell_right_answers_from_their_rivals(ontology, namespace):
    def capitals(count, seed):
        random = np.random.default_rng(seed)
        answers, gold = [], []
        for number in range(count):
            own, other = (namespace + "".join(random.choice(list("abcdefghijklmnop"), 7)) for _ in range(2))
            gold.append((number, f"{own}ville", "locatedIn", f"{own}land"))
            answers += [gold[-1], (number, f"{own}ville", "locatedIn", other)]
        return DataFrame(answers, columns=TITLES[:4]), DataFrame(gold, columns=TITLES[:4])

    tuned = regr.tune_facts(ontology, *capitals(60, 0))
    answers, gold = capitals(20, 1)
    assert tuned.report.threshold == pytest.approx(2 / 3)
    assert f1(regr.decode_facts(ontology, answers, tuned=tuned), gold) == 1
