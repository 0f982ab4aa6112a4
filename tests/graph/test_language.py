"""A constraint that is ill-typed or names nothing fails where it is declared."""

import numpy as np
import pytest

from regr import Concept, count, exists, forall, variables
from regr.errors import DeclarationError

x, y = variables("x y")


@pytest.fixture
def graph():
    sentence, phrase, people, question, knows = map(Concept, ["sentence", "phrase", "people", "question", "knows"])
    sentence.contains(phrase)
    people.is_a(phrase)
    question.is_a(sentence)
    knows.has_a(people, people)
    phrase.declare("start")
    return phrase.graph


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("people(x, y)", "people takes 1 variable"),
        ("knows(x)", "knows takes 2 variable"),
        ("people('x')", "takes variables, not 'x'"),
        ("people", "Apply a concept to variables"),
        ("Concept('stray')(x)", "stray is not in the graph"),
        ("people(x) >> (x['strat'] > 0)", "no concept has.*Did you mean 'start'"),
        ("people(x) and people(y)", "Write &, | and ~"),
        ("0 < x['start'] < 3", "no truth value"),
        ("people(x) & x != y", "put each comparison in brackets"),
        ("people(x) >> x['start'] > 3", "put each comparison in brackets"),
        ("people(x) & knows(x, y) >> people(y)", "Put each side of >> in brackets"),
        ("people(x) | knows(x, y) >> people(y)", "Put each side of >> in brackets"),
        ("knows(x, y) >> people(x) & people(y)", "Put each side of >> in brackets"),
        ("knows(x, y) >> people(x) >> people(y)", "Put each side of >> in brackets"),
        ("count(x, people(x))", "is not a formula"),
        ("count(y, people(x)) <= 1", "count over y needs it listed once, and used"),
        ("exists(people(x))", "one or more variables and then a formula"),
        ("count(x, people(x)) * count(y, people(y)) <= 1", "not linear"),
        ("count(x, people(x)) / 2 <= 1", "not linear"),
        ("0.5 * count(x, people(x)) <= 1", "not linear"),
        ("count(x, people(x)) == 'two'", "compares a number with text"),
        ("x == 3", "compares a row with a value"),
        ("x + 1 == y", "arithmetic on a row"),
        ("x['start'] == None", "but not None"),
        ("people(x) >> question(x)", "x is a phrase in people\\(x\\), but a sentence in question\\(x\\)"),
        ("question(x) >> (x['start'] > 0)", "x is a sentence in question\\(x\\), but a phrase in x\\['start'\\]"),
        ("people(x) >> exists(y, sentence_contains_phrase(x, y))", "but a sentence in sentence_contains_phrase"),
    ],
)
def test_a_bad_constraint_is_refused(graph, text, message):
    names = {concept.name: concept for concept in [*graph.concepts, *graph.relations, *graph.structure]}
    with pytest.raises(DeclarationError, match=message):
        graph.require(eval(text, globals() | names))
    assert graph.requirements == []


@pytest.mark.parametrize("weight", [0, -1, np.inf, np.nan, "2"])
def test_a_weight_is_a_positive_number(graph, weight):
    with pytest.raises(DeclarationError, match="positive number"):
        graph.require(graph["people"](x), weight=weight)


def test_only_a_relation_can_be_closed(graph):
    with pytest.raises(DeclarationError, match="Only a relation"):
        graph.close("people")


@pytest.mark.parametrize(
    "text",
    [
        "(people(x) & knows(x, y)) >> (~people(y) | (x != y))",
        "(knows(x, y)).implies(people(x)) & (people(x) == people(y))",
        "question(x) >> forall(y, sentence_contains_phrase(x, y) >> (abs(y['start'] - 1) < 4))",
        "question(x) >> exists(x, people(x))",
        "(2 * count(x, y, knows(x, y))) <= (people(x) + 3)",
    ],
)
def test_a_constraint_prints_as_it_is_written(graph, text):
    names = {concept.name: concept for concept in [*graph.concepts, *graph.relations, *graph.structure]}
    graph.require(eval(text, globals() | names | {"count": count, "exists": exists, "forall": forall}), name="rule")
    assert str(graph.requirements[0]) == f"rule: {text}"
