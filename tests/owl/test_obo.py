"""OBO as biologists use it: its syntax, former ids, prefixed names and the true-path rule."""

import numpy as np
import pytest

import regr
from regr.errors import RegrError
from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.logic import Superclasses

GO = """format-version: 1.2
ontology: go

[Term]
id: GO:1
name: component
disjoint_from: GO:6

[Term]
id: GO:2
name: nucleus
is_a: GO:1

[Term]
id: GO:3
name: nucleolus
alt_id: GO:33
relationship: part_of GO:2

[Term]
id: GO:4
is_obsolete: true
replaced_by: GO:33

[Term]
id: GO:5
is_obsolete: true
consider: GO:2

[Term]
id: GO:6
name: growth

[Term]
id: GO:7
name: control of growth
relationship: regulates GO:6

[Typedef]
id: part_of
name: part of
xref: BFO:0000050
is_transitive: true

[Typedef]
id: regulates
"""
GO_AS_OWL = """@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix obo: <http://purl.obolibrary.org/obo/> . @prefix oio: <http://www.geneontology.org/formats/oboInOwl#> .
obo:GO_2 a owl:Class .
obo:GO_3 a owl:Class ; oio:hasAlternativeId "GO:33" ;
    rdfs:subClassOf [ a owl:Restriction ; owl:onProperty obo:BFO_0000050 ; owl:someValuesFrom obo:GO_2 ] .
obo:GO_4 a owl:Class ; owl:deprecated true ; obo:IAO_0100001 obo:GO_3 .
obo:GO_5 a owl:Class ; owl:deprecated true ; oio:consider "GO:2" .
"""
GO_AS_FUNCTIONAL = """Prefix(obo:=<http://purl.obolibrary.org/obo/>)
Prefix(oio:=<http://www.geneontology.org/formats/oboInOwl#>)
Ontology(Declaration(Class(obo:GO_4)) Declaration(Class(obo:GO_5))
SubClassOf(obo:GO_3 ObjectSomeValuesFrom(obo:BFO_0000050 obo:GO_2))
AnnotationAssertion(oio:hasAlternativeId obo:GO_3 "GO:33") AnnotationAssertion(obo:IAO_0100001 obo:GO_4 obo:GO_3)
AnnotationAssertion(owl:deprecated obo:GO_5 "true"^^xsd:boolean) AnnotationAssertion(oio:consider obo:GO_5 "GO:2"))
"""
GO_AS_MANCHESTER = """Prefix: obo: <http://purl.obolibrary.org/obo/>
Prefix: oio: <http://www.geneontology.org/formats/oboInOwl#>
ObjectProperty: obo:BFO_0000050
Class: obo:GO_2
Class: obo:GO_3 Annotations: oio:hasAlternativeId "GO:33" SubClassOf: obo:BFO_0000050 some obo:GO_2
Class: obo:GO_4 Annotations: obo:IAO_0100001 obo:GO_3
Class: obo:GO_5 Annotations: owl:deprecated true, oio:consider "GO:2"
"""
EVERY_SYNTAX = pytest.mark.parametrize("text", [GO, GO_AS_OWL, GO_AS_FUNCTIONAL, GO_AS_MANCHESTER], ids=range(4))


@pytest.fixture
def load(tmp_path):
    def loaded(text, **options):
        path = tmp_path / "given"
        path.write_text(text)
        return regr.load_ontology(path, **options)

    return loaded


def lifts(graph, part, whole, relations=()):
    """Whether a sure part brings along a doubtful whole."""
    return regr.Decoder(graph, [part, whole], relations)([[5.0, -1.0]]).labels[0].tolist() == [True, True]


@EVERY_SYNTAX
def test_a_former_id_is_its_term_and_an_obsolete_one_is_reported(load, text, tmp_path):
    graph = load(text)
    assert graph["GO:33"] is graph["GO:4"] is graph["GO_4"] is graph["GO:3"] is not graph["GO:2"]
    with pytest.warns(UserWarning, match=r"obsolete.*GO:5 \(consider GO:2\)"):
        regr.Decoder(graph, ["GO:5"])
    regr.save_ontology(graph, tmp_path / "saved.ttl")
    again = regr.load_ontology(tmp_path / "saved.ttl")
    assert again["GO:33"] is again["GO:4"] is again["GO:3"]


def test_replacements_in_a_circle_or_with_a_choice_are_not_followed(load):
    frames = {"T:1": ["T:2"], "T:2": ["T:1"], "T:3": ["T:1", "T:2"], "T:4": ["ELSEWHERE:1"]}
    text = "".join(
        f"[Term]\nid: {term}\nis_obsolete: true\n" + "".join(f"replaced_by: {other}\n" for other in others)
        for term, others in frames.items()
    )
    graph = load(text)
    with pytest.warns(UserWarning, match=r"4 term.*T:3 \(consider T:1, T:2\); T:4 \(consider ELSEWHERE:1\)"):
        regr.Decoder(graph, list(frames))


@pytest.mark.parametrize("suffix", [".ttl", ".rdf", ".omn", ".ofn"])
def test_a_prefixed_name_finds_its_class(load, suffix):
    texts = {
        ".ttl": "@prefix brick: <urn:b#> . brick:Room a <http://www.w3.org/2002/07/owl#Class> .",
        ".rdf": '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:brick="urn:b#" '
        'xmlns:owl="http://www.w3.org/2002/07/owl#"><owl:Class rdf:about="urn:b#Room"/></rdf:RDF>',
        ".omn": "Prefix: brick: <urn:b#>\nClass: brick:Room",
        ".ofn": "Prefix(brick:=<urn:b#>) Ontology(Declaration(Class(brick:Room)))",
    }
    graph = load(texts[suffix])
    assert graph["brick:Room"].iri == "urn:b#Room"
    assert "other:Room" not in graph


@EVERY_SYNTAX
def test_annotations_follow_part_of_unless_told_otherwise(load, text):
    graph = load(text)
    assert lifts(graph, "GO:3", "GO:2")
    assert graph["GO:2"] in Superclasses(graph)(graph["GO:3"])
    assert not regr.Taxonomy(graph).superclasses("GO:3")  # a nucleolus is still no nucleus
    assert not lifts(load(text, follow=[]), "GO:3", "GO:2")


def test_the_whole_s_parents_follow_and_the_reason_names_the_relation(load):
    graph = load(GO)
    assert lifts(graph, "GO:3", "GO:1")
    reason = regr.Decoder(graph, ["GO:3", "GO:2"]).why("GO:2", 0, [[5.0, -1.0]])
    assert "nucleolus 'part of' nucleus" in str(reason)


def test_other_relations_are_followed_when_named(load):
    assert not lifts(load(GO), "GO:7", "GO:6")
    graph = load(GO, follow=["part_of", "regulates"])
    assert lifts(graph, "GO:7", "GO:6")
    assert lifts(graph, "GO:3", "GO:2")
    written = {}
    exec(regr.to_python(graph), written)
    assert lifts(written["graph"], "GO:7", "GO:6")
    with pytest.raises(RegrError, match="regulates"):
        load(GO, follow=["regulate"])


def test_a_protein_may_have_terms_that_are_disjoint_as_classes(load):
    assert regr.Decoder(load(GO), ["GO:1", "GO:6"])([[1.0, 2.0]]).labels.all()
    assert not regr.Decoder(load(GO, follow=[]), ["GO:1", "GO:6"])([[1.0, 2.0]]).labels.all()


def test_rows_are_instances_where_the_data_or_the_ontology_says_so(load):
    assert not lifts(load(GO), "GO:3", "GO:2", relations=["part_of"])
    with_disjointness = GO.replace("GO:", "SO:")
    assert not lifts(load(with_disjointness), "SO:3", "SO:2")
    assert lifts(load(with_disjointness.replace("disjoint_from: SO:6", "")), "SO:3", "SO:2")
    cars = "ObjectProperty: part_of\nClass: Car\nClass: Wheel SubClassOf: part_of some Car"
    assert not lifts(load(cars), "Wheel", "Car")
    assert lifts(load(cars, follow=["part_of"]), "Wheel", "Car")


@pytest.mark.parametrize("spelling", ["T:3", "http://purl.obolibrary.org/obo/T_3"])
def test_frames_with_one_id_are_one_definition(load, spelling):
    first = f"[Term]\nid: {spelling}\nintersection_of: T:1\n"
    graph = load(first + "[Term]\nid: T:2\n\n[Term]\nid: T:3\nname: both\nintersection_of: T:2")
    assert graph["T:3"] is graph["both"]
    labels = regr.Decoder(graph, ["T:1", "T:2", "both"])([[3.0, -3.0, -1.0], [3.0, 3.0, -1.0]]).labels
    assert np.array_equal(labels, [[1, 0, 0], [1, 1, 1]])


def test_lines_go_on_after_a_backslash_that_is_no_comment_and_not_escaped(load):
    lines = ["[Term]", "id: T:1", "name: two \\", "lines", 'def: "Oh! \\', "[Term]\\", 'more" []', "comment: a\\\\"]
    lines += ["is_a: T:2 ! see C:\\", "is_a: T:3"]
    graph = load("\r\n".join(lines))
    assert graph["two lines"].parents == [graph["T:2"], graph["T:3"]]
    assert "T:2" in graph["T:2"].labels


def test_an_unknown_stanza_is_reported_and_its_clauses_go_to_no_term(load):
    graph = load("[Term]\nid: T:1\n\n[Annotation]\nsubject: P1\nis_a: T:2\n")
    assert [concept.name for concept in graph.concepts] == ["T_1"]
    assert [type(axiom) for axiom in graph.axioms] == [ax.Unreadable]


def test_a_class_level_relation_links_to_the_class_itself(load):
    graph = load("[Term]\nid: T:1\nrelationship: lacks T:2\n\n[Typedef]\nid: lacks\nis_class_level: true\n")
    [inclusion] = [axiom for axiom in graph.axioms if isinstance(axiom, ax.SubClassOf)]
    assert inclusion.parent == ex.HasValue(ex.Role(graph["lacks"].iri), ex.Individual(graph["T:1"].iri[:-1] + "2"))


@pytest.mark.parametrize(
    ("qualifiers", "restriction"),
    [
        ("{}", "r some T_2"),
        ('{comment="wrong, cardinality=0"}', "r some T_2"),
        (r'{note="says \"x\" maxCardinality=0"}', "r some T_2"),
        ('{source="a"} ! was {cardinality=0}', "r some T_2"),
        ('{http://example.org/cardinality="0"}', "r some T_2"),
        ("{ all_only = true }", "r only T_2"),
        ('{source="a!b", cardinality="2"} ! two', "r exactly 2 T_2"),
    ],
)
def test_only_a_qualifier_qualifies(load, qualifiers, restriction):
    graph = load(f"[Term]\nid: T:1\nrelationship: r T:2 {qualifiers}")
    assert list(map(str, graph.axioms)) == [f"T_1 SubClassOf {restriction}"]


@pytest.mark.parametrize(
    "before",
    [
        "name: ends in a space\\ ",
        'name: 5" nail ! see C:\\',
        "name: two \\\n lines ! see C:\\",
        "my.tag: unknown",
        "[Other.Stanza]\nis_a: T:3\n[ Term ]\nid: T:1",
    ],
)
def test_an_odd_line_leaves_the_next_alone(load, before):
    graph = load(f"[Term]\nid: T:1\n{before}\nis_a: T:2")
    assert graph["T:1"].parents == [graph["T:2"]]


@pytest.mark.parametrize(
    "header", ["ontology: t\n" + "remark: long\n" * 1000, "saved_by:me\n", "[Annotation]\nid: a\n"], ids=len
)
def test_the_header_need_not_start_with_the_format_version(load, header):
    assert "T:1" in load(header + "[Term]\nid: T:1")


def test_an_id_space_may_have_escapes(load):
    assert load("idspace: T http\\://example.org/t#\n[Term]\nid: T:1")["T:1"].iri == "http://example.org/t#1"


def test_a_metadata_tag_only_annotates_under_either_of_its_ids(load):
    typedef = "[Typedef]\nid: never_in\nxref: RO:1\nis_metadata_tag: TRUE\n"
    assert not load(typedef + "[Term]\nid: T:1\nrelationship: RO:1 T:2\nrelationship: never_in T:3").axioms


def test_a_definition_with_one_member_comes_back(load, tmp_path):
    graph = load("[Term]\nid: T:1\nunion_of: T:2")
    regr.save_ontology(graph, tmp_path / "saved.owl")
    assert regr.load_ontology(tmp_path / "saved.owl").axioms == graph.axioms
