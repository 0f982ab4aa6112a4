"""The record of a graph, against `regr inspect` and HermiT."""

import json
from pathlib import Path

import pytest

import regr
from regr.cli.inspection import inspect
from regr.errors import OntologyError
from regr.report.picture import graph_record
from tests.report.programs import plain

SHOP = Path(__file__).with_name("shop.omn")
ONTOLOGIES = Path(__file__).parents[2] / "ontologies"

PARTS = """
[Term]
id: GO:1
name: nucleus

[Term]
id: GO:2
name: nucleolus
relationship: part_of GO:1
relationship: regulates GO:1
"""


def verdicts(record):
    """Return the status and the reason of each source, by its number."""
    return {number: (each["status"], each["reason"]) for each in record["verdicts"] for number in each["sources"]}


def entity(record, title):
    [found] = [each for each in record["entities"] if each["title"] == title]
    return found


@pytest.mark.parametrize("file", [SHOP, ONTOLOGIES / "staff-shapes.ttl", ONTOLOGIES / "job_shop.owl", PARTS])
def test_each_axiom_has_the_verdict_that_inspect_gives_it(file, write):
    graph = regr.load_ontology(write(f"format-version: 1.2\n{file}", "parts.obo") if file is PARTS else file)
    record = graph_record(graph)
    report = inspect(graph, [])
    expected = [
        (each.get("axiom") or each["constraint"], each["status"], each["reason"])
        for each in (*report["axioms"], *report["shapes"])
    ]
    found = [(plain(record, text), *verdicts(record)[number]) for number, text in enumerate(record["sources"])]
    assert found
    assert found == expected


def test_an_axiom_that_is_set_aside_stays_with_its_class(write):
    record = graph_record(regr.load_ontology(write(f"format-version: 1.2\n{PARTS}", "parts.obo")))
    sources = entity(record, "nucleolus")["sources"]
    assert {plain(record, record["sources"][number]): verdicts(record)[number][0] for number in sources} == {
        "nucleolus part_of nucleus (annotations follow it upward)": "enforced",
        "nucleolus SubClassOf regulates some nucleus": "not enforced",
    }


def test_a_constraint_with_a_weight_is_not_called_enforced():
    graph = regr.load_ontology(ONTOLOGIES / "pets.omn")
    [x] = regr.variables("x")
    graph.require(graph["animal"](x) >> graph["dog"](x), weight=2.5)
    record = graph_record(graph)
    status, reason = verdicts(record)[len(record["sources"]) - 1]
    assert status == "soft"
    assert "2.5" in reason


def test_a_domain_or_range_may_be_stated_as_an_inclusion(write):
    text = """Prefix(:=<http://example.org/#>) Ontology(
        EquivalentClasses(:Parent ObjectMinCardinality(1 :hasChild))
        SubClassOf(owl:Thing ObjectAllValuesFrom(:hasChild :Person))
        SubClassOf(ObjectSomeValuesFrom(:hasChild :Girl) :Proud)
        ObjectPropertyRange(ObjectInverseOf(:hasChild) :Adult))"""
    record = graph_record(regr.load_ontology(write(text)))
    ends = entity(record, "hasChild")["ends"]
    assert [plain(record, end["text"]) for end in ends] == ["Adult and Parent", "Person"]


def test_a_class_and_an_individual_with_one_iri_are_two_entities(write):
    text = "Prefix(:=<http://example.org/#>) Ontology(ClassAssertion(:Species :Eagle) ClassAssertion(:Eagle :sam))"
    record = graph_record(regr.load_ontology(write(text)))
    sorts = [[record["entities"][piece]["sort"] for piece in text[::2]] for text in record["sources"]]
    assert sorts == [["individual", "class"]] * 2


def test_a_taxonomy_takes_a_time_limit_of_its_own():
    with pytest.raises(OntologyError, match="positive number of seconds"):
        regr.Taxonomy(regr.load_ontology(SHOP), time_limit=0)


@pytest.mark.parametrize("name", ["pizza.owl", "family-primer.owx"])
@pytest.mark.filterwarnings("ignore::regr.MissingImportWarning")
def test_equivalent_and_unsatisfiable_classes_are_hermits(shared_data, name):
    truth = json.loads((shared_data / "ontologies" / "hermit" / f"{name}.json").read_text())
    entities = graph_record(regr.load_ontology(shared_data / "ontologies" / name))["entities"]
    assert {each["iri"] for each in entities if "unsatisfiable" in each} == set(truth["unsatisfiable"])
    leaders = {
        each["iri"]: each.get("leader", number) for number, each in enumerate(entities) if each["sort"] == "class"
    }
    above = truth["subclass_of"]
    expected = {(child, parent) for child in above for parent in above[child] if child in above.get(parent, ())}
    found = {(one, other) for one in above for other in above if one != other and leaders[one] == leaders[other]}
    assert expected
    assert found == expected


def test_namesakes_are_told_apart(write):
    text = """Prefix(:=<http://example.org/#>) Prefix(foaf:=<http://xmlns.com/foaf/0.1/>) Ontology(
        EquivalentClasses(:Person foaf:Person <http://schema.org/Person>)
        ClassAssertion(:Person :p1) AnnotationAssertion(rdfs:label :p1 "Ann")
        ClassAssertion(:Person :p2) AnnotationAssertion(rdfs:label :p2 "Ann"))"""
    titles = {each["title"] for each in graph_record(regr.load_ontology(write(text)))["entities"]}
    assert titles == {"Person", "foaf:Person", "Person (schema.org)", "Ann (p1)", "Ann (p2)"}
