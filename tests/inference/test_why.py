from pathlib import Path

import numpy as np
import pytest

import regr
from regr.errors import InputError
from tests.support.programs import finite, keeps_infinities
from tests.support.worlds import random_case

ARGUMENTS = ([[9.0, 9, 9], [2.0, -3, -3], [-3, -0.5, 0.5]], [(1, 2)], [[3.0]])


@pytest.fixture(scope="module")
def decoder():
    graph = regr.load_ontology(Path(__file__).parents[2] / "ontologies" / "emr.owl")
    return regr.Decoder(graph, ["people", "organization", "location"], ["work_for"])


def test_why_an_atom_was_added(decoder):
    explanation = decoder.why("organization", 2, *ARGUMENTS).naming(["", "Ada", "Acme"].__getitem__)
    assert str(explanation).splitlines() == [
        "organization(Acme) holds, although the learner gave it 0.38.",
        "  forced by work_for(Ada, Acme) and [work_for Range organization]",
        "The best output without it scores 2.00 less in log-odds, and changes:",
        "  - work_for(Ada, Acme)  0.95",
        "      forced by not organization(Acme) and [work_for Range organization]",
        "  + location(Acme)  0.62",
        "      no longer forced by organization(Acme) and [DisjointClasses: location, organization, other, people]",
    ]


def test_why_not_where_nothing_could_make_it_so(decoder):
    explanation = decoder.why("work_for", (1, 2), *ARGUMENTS, true={"location": [2]})
    assert explanation.loss == np.inf
    assert [str(decision) for decision in explanation.reason.given] == ["location(2)"]
    assert len(explanation.axioms) == 2
    assert str(decoder.why("location", 2, *ARGUMENTS, true={"location": [2]})).endswith("because it was fixed so.")


@pytest.mark.parametrize(
    ("concept", "rows", "message"),
    [
        ("work_for", (2, 1), "is no candidate"),
        ("work_for", 1, "takes 2 row"),
        ("other", 1, "no column"),
        ("people", 3, "refers to row 3"),
    ],
)
def test_an_atom_that_nothing_scores_is_named(decoder, concept, rows, message):
    with pytest.raises(InputError, match=message):
        decoder.why(concept, rows, *ARGUMENTS)


@pytest.mark.parametrize("formulas", [False, True], ids=["axioms", "formulas"])
def test_explanations_match_enumeration(formulas):
    reasons = 0
    for seed in range(120):
        case = random_case(np.random.default_rng(seed), formulas=formulas)
        (outputs, penalty), scores = case.outputs(), case.rng.normal(0, 2, case.cells)
        scores[case.rng.random(case.cells) < 0.05] = np.inf
        open_to = keeps_infinities(scores, outputs)
        if not (case.cells and open_to.any()):
            continue
        outputs, penalty = outputs[open_to], penalty[open_to]
        values, decoder = outputs @ finite(scores) - penalty, case.decoder()
        atoms = [(case.concepts[k].name, (row,)) for row in range(case.size) for k in case.scored_concepts]
        atoms += [(case.relations[k].name, tuple(pair)) for pair in case.pairs.tolist() for k in case.scored_relations]
        (labels,) = case.decode(decoder, scores)

        for cell in np.argsort(labels == (scores > 0), kind="stable")[[0, -1]]:
            found = decoder.why(*atoms[cell], *case.arguments(scores), observed={"v": case.observed})
            opposite = outputs[:, cell] != labels[cell]
            assert found.decision.holds == labels[cell]
            assert found.loss == pytest.approx(values.max() - values[opposite].max(initial=-np.inf))
            if opposite.any():
                changed = [cell, *(atoms.index((each.decision.name, each.decision.rows)) for each in found.changes)]
                assert (outputs[opposite][values[opposite].argmax()] != labels).nonzero()[0].tolist() == sorted(changed)
                assert all(change.reason for change in found.changes)
            assert found.reason or not found.decision.overruled

            for decision, reason in [(found.decision, found.reason), *((c.decision, c.reason) for c in found.changes)]:
                if reason and not any(getattr(source, "weight", None) for source in reason.sources):
                    agree = np.ones(len(outputs), bool)
                    for each in reason.given:
                        if (each.name, each.rows) in atoms:
                            agree &= outputs[:, atoms.index((each.name, each.rows))] == each.holds
                    assert len(np.unique(outputs[agree, atoms.index((decision.name, decision.rows))])) == 1
                    reasons += 1
    assert reasons > 100


def test_axioms_and_atoms_go_by_their_labels_where_those_are_unique():
    dog, animal = regr.Concept("C1", labels=["pet dog"]), regr.Concept("C2", labels=["animal"])
    plant, mill = regr.Concept("C3", labels=["plant"]), regr.Concept("C4", labels=["plant"])
    dog.is_a(animal)
    animal.not_a(plant, mill)
    decoder = regr.Decoder(dog.graph, [dog, animal, plant])

    found = decoder.why("C2", 0, [[3.0, -1.0, 0.5]])
    assert str(found.reason) == "pet dog(0) and ['pet dog' SubClassOf animal]"
    assert found.decision.name == "C2"
    assert [each.axiom for each in decoder.check([[0, 1, 1]])] == ["animal DisjointWith C3"]
    with pytest.raises(regr.RegrError, match="'pet dog' SubClassOf animal"):
        decoder([[np.inf, -np.inf, 0]])


def test_an_entailed_axiom_is_traced_to_stated_ones(tmp_path):
    stated = [
        "SubClassOf(:Cat ObjectSomeValuesFrom(:eats :Mouse))",
        "SubClassOf(:Mouse :Meat)",
        "SubClassOf(ObjectSomeValuesFrom(:eats :Meat) :Hunter)",
        "SubClassOf(:Hunter :Animal)",
    ]
    (tmp_path / "cats.ofn").write_text(f"Prefix(:=<http://example.org/#>) Ontology({' '.join(stated)})")
    decoder = regr.Decoder(regr.load_ontology(tmp_path / "cats.ofn"), ["Cat", "Hunter"])

    sources = decoder.why("Hunter", 0, [[3.0, -1.0]]).reason.sources
    assert {axiom for source in sources for axiom in decoder.proof(source)} == {
        "Cat SubClassOf eats some Mouse",
        "Mouse SubClassOf Meat",
        "eats some Meat SubClassOf Hunter",
    }
