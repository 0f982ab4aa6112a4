"""A short run of the fuzzer, and what longer runs have found."""

from itertools import islice

import pytest

from tests.fuzz.fuzzer import attempt, inputs
from tests.fuzz.parsers import PARSERS


@pytest.mark.parametrize("name", PARSERS)
def test_a_changed_input_is_read_or_refused(tmp_path, name):
    _, _, valid = PARSERS[name]
    assert all(attempt(name, text.encode(), tmp_path) for text in valid)
    outcomes = {attempt(name, content, tmp_path) for content in islice(inputs(name, seed=0), 40)}
    assert False in outcomes


LONG = "9" * 200_000  # a pattern that tries each way to divide these would take many minutes


@pytest.mark.parametrize(
    ("name", "text", "is_valid"),
    [
        ("manchester", f"Ontology: Individual: a Facts: r {LONG}x", True),
        ("rule-base", f"regr rules 1\nsensor a: {LONG}x\n", False),
        ("csv", f"a,b\n1,x\n2,{LONG}x\n", False),
        ("csv", f"sep=;\nx{';' * 200_000}y\n", True),
        ("cafa-gaf", f"P1 GO:0000001 0.5\nP2 GO:0000001 1\nP3 GO:0000001 {LONG}x\n", False),
        ("corp", f"{LONG} O 0 O NN word O O O\n", True),
        ("rdf-xml", '<a:RDF xmlns:a="http://example.org/}"/>', False),
        ("new-corpus", '{"text": "a", "gold": [[0, 1, "\\ud800"]]}\n' * 2, False),
        ("obo", f'[Term]\nid: X:1\nis_a: X:2 {{source="a"{LONG}}}\n[Term]\nid: X:2\n', True),
        ("owl-in-rdf", '<a:b> <a:c> [ <a:d> "' + '\\"' * 200_000, False),
        ("swrl", 'a(?x) -> b(?x, "' + '\\"' * 200_000, False),
        ("why", "(" * 200_000 + ")", False),
        ("why", f"dog(1{' ' * 200_000}2)", False),
        ("catalog", f'<catalog><uri name="http://example.org/other" uri="{LONG}"/></catalog>', True),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_the_fuzzer_found(tmp_path, name, text, is_valid):
    assert attempt(name, text.encode(), tmp_path) == is_valid
