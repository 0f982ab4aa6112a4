from collections import Counter

import pytest
from pytest import approx

from regr.errors import DeclarationError
from regr.experts.routing import FAILURE, Arc, Decaying, Network, Router, layered_network, simulate


def silk_road():
    arcs = [
        Arc("camel", "source", "oasis", {FAILURE: 0.1}),
        Arc("ship", "source", "port", {"wet": 0.5}),
        Arc("mule", "oasis", "market"),
        Arc("cart", "port", "market", {FAILURE: 0.2}, {"fair": {}}),
        Arc("porter", "port", "fair"),
        Arc("cart", "wet", "spoiled"),
    ]
    return Network(arcs, {"market": {"spoiled": 0.5}, "fair": {}})


def test_values_are_those_worked_out_by_hand():
    network = silk_road()
    assert network.values("market")["source"] == approx({"camel": 0.9, "ship": 0.5 * 0.8 + 0.5 * 0.5})
    assert network.values("fair")["source"] == approx({"ship": 0.5})


def test_each_outcome_is_estimated_and_a_dead_end_is_a_silent_failure():
    router = Router(Decaying(exploration=2000))
    assert Counter(task.destination for task in simulate(silk_road(), router, 6000)).keys() == {"market", "fair"}
    shares = {"market": 0.4, "spoiled": 0.5, FAILURE: 0.1}
    assert router.estimate("source", "ship", "market").outcomes == approx(shares, abs=0.04)
    assert router.estimate("source", "ship", "fair").outcomes == approx({"fair": 0.5, FAILURE: 0.5}, abs=0.04)


def test_faults_can_depend_on_the_destination():
    network = Network(
        [Arc("a", "s", "m", {}, {"y": {FAILURE: 1}}), Arc("b", "m", "x"), Arc("c", "m", "y")], {"x": {}, "y": {}}
    )
    assert {(task.destination, task.utility) for task in simulate(network, Router(), 50)} == {("x", 1), ("y", 0)}


@pytest.mark.parametrize("size", [2, 4, 5, 10])
def test_in_the_layered_network_every_source_reaches_every_destination(size):
    network = layered_network(size)
    assert len(network.tasks) == size * size
    assert len({arc.agent for arc in network.arcs}) == 2 * size * (size - 1)


def test_the_layered_network_wraps_as_in_the_papers_figure():
    assert {"1,4>2,1", "2,1>3,4", "3,4>4,1"} <= {arc.agent for arc in layered_network(4).arcs}


def test_a_damaged_task_goes_on_and_a_lost_one_does_not():
    first = {"1,1>2,1": 1, "1,1>2,2": 1}
    for silent, hops in ((False, 2), (True, 1)):
        tasks = simulate(layered_network(3).with_faults(first, silent=silent), Router(), 100)
        assert {(len(task.signatures), task.utility) for task in tasks if task.signatures[0][0] == "1,1"} == {(hops, 0)}


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: Arc("a", "s", "d", {FAILURE: 1.5}), "probabilities"),
        (lambda: Network([Arc("a", "s", "d"), Arc("b", "d", "s")], {"d": {}}), "round for ever"),
        (lambda: Network([Arc("a", "s", "d"), Arc("a", "s", "e")], {"d": {}}), "two services"),
        (lambda: Network([Arc("a", "s", "depot")], {"Depot": {}}), "Did you mean 'depot'"),
        (lambda: Network([Arc("a", "s", "d", {"e": 0.1})], {"d": {"e": 1}}), "below 1"),
        (lambda: Network([Arc("a", "s", "d")], {"d": {}}, [("d", "s")]), "No services lead"),
        (lambda: silk_road().with_faults({"camels": 0.1}), "Did you mean 'camel'"),
    ],
)
def test_a_faulty_declaration_names_its_cause(declare, message):
    with pytest.raises(DeclarationError, match=message):
        declare()
