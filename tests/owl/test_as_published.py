"""Forms that the specifications allow, and that published ontologies have."""

import gzip
from datetime import UTC, date, datetime, time
from io import BytesIO
from pathlib import PureWindowsPath

import pytest
from pyoxigraph import NamedNode, Triple

import regr
from regr.experts.services.sparql.graphs import read_triples
from regr.owl import imports
from regr.owl.triples import parse_rdf
from regr.rdf.namespaces import OWL, RDF, RDFS, XSD
from regr.rdf.writing import write_triples
from regr.rdf.xsd import from_lexical

XML = f"""<rdf:RDF %s xmlns:rdf="{RDF}" xmlns:rdfs="{RDFS}" xmlns:owl="{OWL}" xml:base="http://example.org/Gemüse">
<owl:Class rdf:about="#Leek"><rdfs:subClassOf rdf:resource="#Plant"/></owl:Class>%s
</rdf:RDF>"""
MANY = " ".join(f'xmlns:p{number}="http://example.org/ü{number}#"' for number in range(150))


@pytest.fixture
def load(tmp_path):
    def load(text, name="o.owl"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return regr.load_ontology(tmp_path / name)

    return load


@pytest.mark.parametrize("odd", ['xmlns:a="http://https://example.org/"', 'xmlns:a="a b%"', MANY], ids=len)
def test_an_odd_namespace_is_read_and_hides_no_fault(load, odd):
    assert list(map(str, load(XML % (odd, "")).axioms)) == ["Leek SubClassOf Plant"]
    for broken in ((XML % (odd, ""))[:-12], XML % (odd, "<owl:Class>"), XML % (odd, "&unknown;"), f"<a {odd} b"):
        with pytest.raises(regr.OntologyError):
            load(broken)


def test_a_file_may_use_many_namespaces(load):
    members = "".join(f'<p{number}:Kind rdf:about="#m{number}"/>' for number in range(150))
    graph = load(XML % (MANY, members))
    assert {f"http://example.org/ü{number}#Kind" for number in range(150)} <= {each.iri for each in graph.concepts}


def test_triples_written_with_many_prefixes_come_back():
    prefixes = {f"p{number}": f"http://example.org/{number}#" for number in range(150)}
    iris = [(f"{namespace}s", f"{namespace}p", f"{namespace}o") for namespace in prefixes.values()]
    stream = BytesIO()
    write_triples(stream, [Triple(*map(NamedNode, triple)) for triple in iris], ".rdf", prefixes)
    read = read_triples(stream.getvalue(), "application/rdf+xml", "many.rdf", "http://example.org/")
    assert read == [tuple(f"<{iri}>" for iri in triple) for triple in iris]


def test_a_namespace_outside_ascii_names_elements(load):
    graph = load(XML % ('xmlns="http://example.org/Gemüse#"', '<Leek rdf:about="#mine"/>'))
    assert "mine Type Leek" in map(str, graph.axioms)
    assert graph["Leek"].iri == "http://example.org/Gemüse#Leek"


@pytest.mark.parametrize("encoding", ["Shift_JIS", "EUC-JP", "GB2312", "UTF-16", "UTF-8"])
def test_a_namespace_outside_ascii_is_read_in_any_encoding(tmp_path, encoding):
    body = XML.replace("Gemüse", "日本") % ('xmlns="http://example.org/日本#"', '<Leek rdf:about="#mine"/>')
    (tmp_path / "o").write_text(f'<?xml version="1.0" encoding="{encoding}"?>{body}', encoding=encoding)
    assert regr.load_ontology(tmp_path / "o")["Leek"].iri == "http://example.org/日本#Leek"


def test_elements_may_be_named_in_any_script(load):
    graph = load(XML % ('xmlns="http://example.org/Gemüse#"', '<ሰው rdf:about="#mine"/>'))
    assert "mine Type ሰው" in map(str, graph.axioms)


@pytest.mark.parametrize("base", ["http://example.org/[draft]", "http://example.org/100%", "http://example.org:port/"])
def test_a_base_that_is_no_valid_iri_is_taken_as_written(load, base):
    graph = load((XML % ("", "")).replace("http://example.org/Gemüse", base))
    assert graph["Leek"].iri == f"{base}#Leek"


@pytest.mark.parametrize(
    ("url", "escaped"),
    [("http://[::1]/a?ids[]=1", "http://[::1]/a?ids%5B%5D=1"), ("http://h/5%/a|%20", "http://h/5%25/a%7C%20")],
)
def test_any_url_can_be_the_base_of_a_reply(url, escaped):
    document = parse_rdf("<#a> <urn:b> <urn:c> .", "Turtle", "the reply", url)
    assert document.triples == [(f"{escaped}#a", "urn:b", "urn:c")]


def test_a_relative_namespace_is_resolved(load):
    body = '<owl:ObjectProperty rdf:about="#by"/><Leek rdf:about="#mine"><by rdf:resource="#me"/></Leek>'
    absolute = load(XML % ('xmlns="http://example.org/Gemüse#"', body))
    assert load(XML % ('xmlns="#"', body)).axioms == absolute.axioms


@pytest.mark.parametrize("suffix", [".owl", ".ttl", ".jsonld", ".ofn"])
@pytest.mark.parametrize("language", ["en_US", "en us", "1"])
def test_odd_language_tags_and_spaces_outside_ascii_are_saved(load, tmp_path, suffix, language):
    body = f"""<owl:DatatypeProperty rdf:about="#name"/><owl:Class rdf:about="#a\u3000b\xa0c"/>
    <Leek rdf:about="#mine"><name xml:lang="{language}">Lee</name></Leek>"""
    graph = load(XML % ('xmlns="http://example.org/Gemüse#"', body))
    regr.save_ontology(graph, tmp_path / f"out{suffix}")
    again = regr.load_ontology(tmp_path / f"out{suffix}")
    assert again.axioms == graph.axioms
    assert "a\u3000b\xa0c" in again


def test_a_mistyped_namespace_is_not_written():
    write_triples(stream := BytesIO(), [], ".ttl", {"old": "http://https://a b/"})
    assert b"old" not in stream.getvalue()


@pytest.mark.parametrize("ending", ["17", "a/", "a#"])
def test_rdf_xml_is_readable_or_refused(load, tmp_path, ending):
    iri = f"<http://example.org/{ending}>"
    graph = load(f"Ontology(ObjectPropertyAssertion({iri} <urn:a> <urn:b>))", "o.ofn")
    with pytest.raises(regr.OntologyError, match=r"example\.org.*Use \.ttl"):
        regr.save_ontology(graph, tmp_path / "out.owl")
    assert not (tmp_path / "out.owl").exists()
    graph = load(f"Ontology(ClassAssertion({iri} <urn:a>))", "o.ofn")
    regr.save_ontology(graph, tmp_path / "out.owl")
    assert regr.load_ontology(tmp_path / "out.owl").axioms == graph.axioms


@pytest.mark.parametrize(
    "facets", ["<5 , >0", "<-1.5 , >=-3", '<"5"^^xsd:int , >0', "<5 ]or(integer[ >7])or(integer[>9"]
)
def test_facets_need_no_spaces(load, facets):
    text = "Ontology: DataProperty: d Class: A EquivalentTo: d some ((integer[%s]))"
    facets = facets.replace(" ]or", " ])or")
    assert load(text % facets.replace(" ", "")).axioms == load(text % facets).axioms


def test_a_facet_is_a_known_word_or_an_iri(load):
    text = "Ontology: DataProperty: d Class: A EquivalentTo: d some integer[%s 5]"
    for facet in ("minInclusive", "xsd:minInclusive", f"<{XSD}minInclusive>"):
        assert load(text % facet).axioms == load(text % ">=").axioms
    for facet in ("=", "minimum"):
        with pytest.raises(regr.OntologyError, match=f"expected a facet.*'{facet}'"):
            load(text % facet)


@pytest.mark.parametrize(
    ("text", "datatype", "value"),
    [
        ("2002-09-24Z", "date", date(2002, 9, 24)),
        ("2002-09-24-06:00", "date", date(2002, 9, 24)),
        ("2002-09-30T24:00:00Z", "dateTime", datetime(2002, 10, 1, tzinfo=UTC)),
        ("24:00:00", "time", time(0)),
    ],
)
def test_dates_as_xml_schema_has_them(text, datatype, value):
    assert from_lexical(text, XSD + datatype) == value


@pytest.mark.parametrize("start", ["file:///", "file://", "file:/", "file:", "FILE://localhost/"])
def test_a_file_iri_keeps_its_drive_on_windows(monkeypatch, start):
    windows = pytest.importorskip("nturl2path")
    monkeypatch.setattr("urllib.request.url2pathname", windows.url2pathname)
    found = imports._path_of(f"{start}C:/my%20files/core.owl")
    assert PureWindowsPath(found) == PureWindowsPath(r"C:\my files\core.owl")


@pytest.mark.parametrize("name", ["core.owl.gz", "other.ofn.GZ"])
def test_an_ontology_and_its_imports_may_be_compressed(tmp_path, name):
    core = b"Ontology(<http://example.org/core> SubClassOf(<urn:A> <urn:B>))"
    (tmp_path / name).write_bytes(gzip.compress(core))
    (tmp_path / "top.gz").write_bytes(gzip.compress(b"Ontology(<urn:top> Import(<http://example.org/core>))"))
    assert list(map(str, regr.load_ontology(tmp_path / "top.gz").axioms)) == ["A SubClassOf B"]


CORE = b"Ontology(<urn:core> SubClassOf(<urn:A> <urn:B>))"


@pytest.mark.parametrize(
    ("iri", "name"),
    [
        ("file://C:/my%20files/core%20v2.owl", "core v2.owl"),
        ("file:C:/files/CORE.OWL", "CORE.OWL"),
        ("file:///C:\\files\\core.owl", "core.owl"),
        ("file://server/share/core.owl", "core.owl"),
        ("file:parts/100%25.owl", "parts/100%.owl"),
        ("FILE://localhost{folder}/parts/core.owl", "parts/core.owl"),
        ("parts/core.owl", "parts/core.owl.gz"),
    ],
)
def test_a_file_iri_is_followed_as_programs_write_it(load, tmp_path, iri, name):
    (tmp_path / "parts").mkdir()
    (tmp_path / "core.obo").write_text("[Term]\nid: other:1\nis_a: other:2")
    (tmp_path / name).write_bytes(gzip.compress(CORE) if name.endswith(".gz") else CORE)
    iri = iri.format(folder=tmp_path.as_uri().removeprefix("file://"))
    assert list(map(str, load(f"Ontology(Import(<{iri}>))").axioms)) == ["A SubClassOf B"]


def test_a_file_is_not_taken_for_the_namesake_that_it_imports(load, tmp_path):
    with pytest.warns(UserWarning, match="upper/core.owl, which was not found"):
        load("Ontology(<urn:top> Import(<file:///C:/upper/core.owl>))", "core.owl")
    (tmp_path / "core.owl").write_bytes(CORE)
    graph = load("Ontology(<core.ofn> Import(<core.owl>))", "core.ofn")
    assert list(map(str, graph.axioms)) == ["A SubClassOf B"]


def test_compressing_an_import_changes_no_iri(load, tmp_path):
    (tmp_path / "core.ofn.gz").write_bytes(gzip.compress(b"Ontology(SubClassOf(<#B> <#C>))"))
    graph = load("Ontology(Import(<core.ofn>) SubClassOf(<#A> <core.ofn#B>))")
    assert graph["C"] in regr.Taxonomy(graph).superclasses("A")


@pytest.mark.parametrize(
    ("iri", "text", "encoding"),
    [
        ("urn:core", CORE.decode(), "utf-16"),
        (
            "http://example.org/Gem%C3%BCse",
            "Ontology(<http://example.org/Gemüse> Declaration(Class(<urn:A>)))",
            "utf-8",
        ),
        ("http://purl.obolibrary.org/obo/go.owl", "ontology: go\n[Term]\nid: A", "utf-8"),
    ],
)
def test_an_import_is_found_however_it_writes_its_iri(load, tmp_path, iri, text, encoding):
    (tmp_path / "download.owl").write_text(text, encoding=encoding)
    assert "A" in load(f"Ontology(Import(<{iri}>))")
