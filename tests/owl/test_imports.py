import pytest

from regr import load_ontology
from regr.errors import OntologyError
from regr.graph.axioms import MissingImport
from regr.owl import MissingImportWarning

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def write(tmp_path):
    def write(name, iri, *imports):
        """Write an ontology whose one class is named after the file."""
        file = tmp_path / name
        file.parent.mkdir(exist_ok=True)
        listed = " ".join(f"Import(<{other}>)" for other in imports)
        file.write_text(f"Ontology({iri and f'<{iri}>'} {listed} Declaration(Class(<urn:class:{file.stem}>)))")
        return file

    return write


def names(file, **options):
    return {concept.name for concept in load_ontology(file, **options).concepts}


def test_a_file_beside_it_is_found_by_its_iri_and_a_cycle_ends(write):
    write("saved-copy.owl", "https://example.org/upper/", "http://example.org/main", "http://example.org/top.owl")
    write("top.ttl", "")
    write("unrelated.owl", "http://example.org/unrelated")
    assert names(write("main.owl", "http://example.org/main", "http://example.org/upper")) == {
        "main",
        "saved-copy",
        "top",
    }


def test_a_namesake_with_another_iri_is_not_taken(write):
    write("core.owl", "http://elsewhere.example/core")
    with pytest.warns(MissingImportWarning, match="main.owl imports http://example.org/core"):
        graph = load_ontology(write("main.owl", "", "http://example.org/core"))
    assert MissingImport("http://example.org/core") in graph.axioms
    assert "core" not in graph


def test_the_catalog_is_followed(write, tmp_path):
    write("my imports/cached.owl", "http://example.org/other-name")
    (tmp_path / "catalog-v001.xml").write_text("""<catalog xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog">
      <group xml:base=""><uri name="http://example.org/upper" uri="my%20imports/cached.owl"/></group></catalog>""")
    assert names(write("main.owl", "", "http://example.org/upper")) == {"main", "cached"}


def test_imports_may_be_files_folders_or_a_mapping(write):
    far = write("far/away.owl", "http://example.org/upper")
    main = write("main.owl", "", "http://example.org/upper")
    for imports in ([far], far.parent, str(far), {"http://example.org/upper": far}):
        assert names(main, imports=imports) == {"main", "away"}


def test_a_relative_import_is_followed_only_within_the_folder(write):
    write("parts/inner.owl", "urn:inner")
    assert names(write("main.owl", "", "parts/inner.owl")) == {"main", "inner"}
    with pytest.warns(MissingImportWarning):
        assert names(write("parts/climber.owl", "", "../main.owl")) == {"climber"}


def test_a_broken_import_is_an_error_but_a_broken_neighbour_is_not(write, tmp_path):
    main = write("main.owl", "", "http://example.org/upper")
    (tmp_path / "notes.ttl").write_text("see http://example.org/upper")
    write("z.owl", "http://example.org/upper")
    assert names(main) == {"main", "z"}
    (tmp_path / "upper.owl").write_text("Ontology(")
    with pytest.raises(OntologyError, match=r"upper\.owl"):
        load_ontology(main)


def test_an_import_in_another_syntax_tells_what_is_a_data_property(tmp_path):
    (tmp_path / "upper.ofn").write_text("Ontology(<urn:upper> Declaration(DataProperty(<urn:p:age>)))")
    (tmp_path / "main.nt").write_text(
        "<urn:main> <http://www.w3.org/2002/07/owl#imports> <urn:upper> .\n"
        "<urn:p:age> <http://www.w3.org/2000/01/rdf-schema#domain> <urn:c:Person> .\n"
    )
    assert list(load_ontology(tmp_path / "main.nt")["Person"].properties) == ["age"]
