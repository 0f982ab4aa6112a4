"""What a new user meets: the version, a summary whose counts add up, and the extras that are not installed."""

import sys

import pytest
from typer.testing import CliRunner

import regr
from regr.cli import app
from regr.facts import fact_probabilities

MUSEUM = """
Prefix: : <http://example.org/museum#>
Class: Work
Class: Person  DisjointWith: Work
ObjectProperty: madeBy  Domain: Work  Range: Person  Characteristics: Functional
DataProperty: year  Range: xsd:gYear  Characteristics: Functional
"""
FACTS = [
    ("Irises", "madeBy", "Vincent", 0.9),
    ("Irises", "madeBy", "Paul", 0.6),
    ("Irises", "type", "Work", 0.4),
    ("Irises", "year", "1890", 0.2),
]


@pytest.fixture
def museum(tmp_path):
    path = tmp_path / "museum.omn"
    path.write_text(MUSEUM)
    return path


def test_the_command_tells_its_version():
    assert CliRunner().invoke(app, ["--version"]).output == f"regr {regr.__version__}\n"


def test_the_summary_accounts_for_every_fact(museum):
    summary = str(regr.decode_facts(museum, FACTS)).splitlines()[0]
    assert summary == "4 facts: 2 hold (1 of them against their scores), 1 dropped, 1 rejected as unlikely or false."


def test_a_data_property_shows_its_range_and_no_domain_that_it_lacks(museum):
    assert "  year  (range: gYear; traits: Functional)\n" in CliRunner().invoke(app, ["inspect", str(museum)]).output


@pytest.mark.parametrize(
    ("library", "ask"),
    [
        ("pandas", lambda museum: regr.decode_facts(museum, FACTS).to_frame()),
        ("pandas", lambda museum: fact_probabilities(museum, FACTS).to_frame()),
        ("rdflib", lambda museum: regr.decode_facts(museum, FACTS).to_rdflib()),
    ],
)
def test_a_library_that_is_missing_is_named_with_the_way_to_get_it(museum, monkeypatch, library, ask):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(regr.RegrError, match=f"needs {library}: pip install"):
        ask(museum)
