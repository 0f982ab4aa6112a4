import pickle
from itertools import pairwise

import pytest

from regr import Concept, Graph
from regr.errors import DeclarationError, UnknownConceptError
from regr.graph.axioms import DisjointClasses, DisjointProperties, Domain, Range, SubClassOf, SubPropertyOf
from regr.graph.expressions import Named, Role


class Reads:
    def __init__(self, *inputs):
        self.inputs = inputs


def concepts(names):
    return [Concept(name) for name in names.split()]


def test_links_become_axioms_even_when_has_a_comes_last():
    people, organization, entity, work_for, kill, pair = concepts("people organization entity work_for kill pair")
    people.is_a(entity)
    people.not_a(organization)
    work_for.is_a(pair)
    kill.not_a(work_for)
    work_for.has_a(people, organization)

    assert set(people.graph.axioms) == {
        SubClassOf(Named(people.iri), Named(entity.iri)),
        DisjointClasses((Named(people.iri), Named(organization.iri))),
        SubPropertyOf(Role(work_for.iri), Role(pair.iri)),
        DisjointProperties((Role(kill.iri), Role(work_for.iri))),
        Domain(Role(work_for.iri), Named(people.iri)),
        Range(Role(work_for.iri), Named(organization.iri)),
    }
    assert set(people.graph.relations) == {work_for, kill, pair}
    assert work_for.arguments == {"arg1": people, "arg2": organization}


def test_unlinked_concepts_share_nothing():
    first, second = Concept("people"), Concept("people")
    first.is_a(Concept("entity"))
    assert [concept.name for concept in second.graph.concepts] == ["people"]


def test_a_handle_taken_before_a_join_sees_everything_after_it():
    dog, animal, cat, thing = concepts("dog animal cat thing")
    early = dog.graph
    cat.is_a(animal)
    animal.is_a(thing)
    dog.is_a(animal)
    assert early["cat"] is cat
    assert dog.ancestors == [animal, thing]


def test_a_sensor_joins_the_graphs_of_its_inputs_and_assigning_adds():
    sentence, phrase, entity = concepts("sentence phrase entity")
    entity.is_a(phrase)
    first, second = Reads(sentence["raw"]), Reads()
    phrase["text"] = first
    phrase["text"] = second
    assert "sentence" in phrase.graph
    assert entity["text"].resolve() == phrase["text"]
    assert phrase["text"].assignments == [first, second]
    with pytest.raises(DeclarationError, match=r"entity\['txet'\] does not exist.*Did you mean 'text'"):
        entity["txet"].resolve()


def test_lookup_by_iri_name_and_label():
    graph = Graph(name="food.owl")
    pizza = Concept("Pizza", iri="http://a.example/Pizza", labels=["flat bread"], graph=graph)
    Concept("Topping", iri="http://a.example/Topping", labels=["Pizza"], graph=graph)
    Concept("Topping", iri="http://b.example/Topping", graph=graph)
    assert graph["Pizza"] is graph["flat bread"] is graph["http://a.example/Pizza"] is pizza
    with pytest.raises(UnknownConceptError, match=r"ambiguous in food.owl.*a.example/Topping and .*b.example/Topping"):
        graph["Topping"]
    with pytest.raises(UnknownConceptError, match=r"food.owl has no concept 'piza'. Did you mean 'Pizza'\?"):
        graph["piza"]


def test_containment_and_tuples_are_structure_not_relations():
    sentence, phrase, trip = concepts("sentence phrase trip")
    within = sentence.contains(phrase)
    trip.has_a(who=phrase, origin=phrase, goal=phrase)
    graph = trip.graph
    assert sentence.contains(phrase) is within
    assert graph.relations == []
    assert set(graph.structure) == {within, *map(graph.argument, range(3))}
    assert list(trip.arguments) == ["who", "origin", "goal"]


def test_equality_is_by_meaning_and_survives_pickling():
    def build(order):
        dog, cat, animal = concepts("dog cat animal")
        for child in [dog, cat][::order]:
            child.is_a(animal)
        return animal.graph

    graph = build(1)
    assert graph == build(-1) == pickle.loads(pickle.dumps(graph))
    graph["dog"].not_a(graph["cat"])
    assert graph != build(1)


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda a, r: a.is_a("entity"), "takes concepts, not 'entity'"),
        (lambda a, r: a.is_a(r), "r is a relation between two, not a class of individuals; yet a is_a r"),
        (lambda a, r: Concept("s").has_a(r, a), "it is an argument of s"),
        (lambda a, r: r.has_a(a, a), "already has the arguments head, tail"),
        (lambda a, r: Concept("s").has_a(), "one or more arguments"),
        (lambda a, r: a.is_a(Concept("a")), "already has a concept 'a'"),
        (lambda a, r: a.contains(a), "cannot contain itself"),
        (lambda a, r: a.__setitem__("size", len), "takes a sensor or a learner"),
        (lambda a, r: Concept(""), "not empty"),
        (lambda a, r: Concept("\ud800"), "half a character"),
    ],
)
def test_a_bad_declaration_fails_where_it_is_made(declare, message):
    a, r = concepts("a r")
    r.has_a(head=a, tail=a)
    with pytest.raises(DeclarationError, match=message):
        declare(a, r)


@pytest.mark.parametrize("link_first", [True, False])
def test_arguments_in_another_order_than_the_parents_are_refused(link_first):
    a, parent, child = concepts("a parent child")
    parent.has_a(head=a, tail=a)
    steps = [lambda: child.is_a(parent), lambda: child.has_a(tail=a, head=a)][:: 1 if link_first else -1]
    steps[0]()
    with pytest.raises(DeclarationError, match="in the same order"):
        steps[1]()


def test_a_long_chain_pickles():
    chain = [Concept(f"c{k}") for k in range(3000)]
    for parent, child in pairwise(chain):
        child.is_a(parent)
    assert len(chain[-1].ancestors) == 2999
    assert pickle.loads(pickle.dumps(chain[0].graph)) == chain[0].graph
