"""Choosing among services by their weights, by the router, and by sampling."""

import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np
import pytest

from regr.errors import DeclarationError
from regr.experts import Match
from regr.experts.services import Agent, Panel, semantic

PREFIX = "PREFIX : <http://e.test/> "
PREFIXES = {"": "http://e.test/"}
GOAL = "?doc :text ?text; :label ?label"


def labeller(name, function, **options):
    return semantic("?doc :text ?text", "?doc :label ?label", PREFIXES, name=name, **options)(function)


def truth(text):
    return "even" if int(text.split()[1]) % 2 == 0 else "odd"


def documents(numbers, verb="text"):
    texts = {k: f"{'news' if k % 4 < 2 else 'chat'} {k}" for k in numbers}
    return PREFIX + " ".join(f':d{k} :{verb} "{t if verb == "text" else truth(t)}".' for k, t in texts.items())


def accuracy(run):
    return sum(answer["label"] == truth(answer["text"]) for answer in run.answers) / 20


def specialists():
    """Each is right on one kind of text only, so that the majority is always wrong."""
    return [
        labeller("news", lambda text: truth(text) if text.startswith("news") else "wrong"),
        labeller("chat", lambda text: truth(text) if text.startswith("chat") else "wrong"),
        labeller("never", lambda: "wrong"),
    ]


def kind():
    return [Match("kind", lambda candidate: candidate.value.inputs["text"][:4])]


@pytest.mark.parametrize("method", ["local", "ewh", "passive", "learned"])
def test_weights_learn_whom_to_trust_on_what(method):
    agent = Agent([Panel(specialists(), method, kernels=kind())])
    agent.train(documents(range(120)), GOAL, documents(range(120), "label"))
    assert accuracy(agent.run(documents(range(200, 220)), GOAL)) == 1


def test_under_a_budget_a_panel_asks_only_the_right_service_and_is_saved(tmp_path):
    trained, agent = (Agent([Panel(specialists(), "local", kernels=kind(), budget=1)]) for _ in range(2))
    assert trained.train(documents(range(160)), GOAL, documents(range(160), "label")).cost == 160
    trained.save(tmp_path / "agent")
    run = agent.load(tmp_path / "agent").run(documents(range(200, 220)), GOAL)
    assert accuracy(run) == 1 and Counter(call.service for call in run.calls) == {"news": 10, "chat": 10}


@pytest.mark.parametrize(("answer", "gold"), [(0.5, "0.5"), (2.0, "2"), (2, "2.0")])
def test_a_number_matches_the_gold_in_any_datatype(answer, gold):
    services = [labeller("wrong", lambda: 7), labeller("same", lambda: 7), labeller("right", lambda: answer)]
    agent = Agent([Panel(services, "global")])
    agent.train(documents(range(40)), GOAL, PREFIX + " ".join(f":d{k} :label {gold} ." for k in range(40)))
    assert [each["label"] for each in agent.run(documents([99]), GOAL).answers] == [answer]


def test_a_panel_whose_choice_fails_asks_another():
    agent = Agent([Panel([labeller("broken", lambda: 1 / 0), labeller("sound", truth)], "vote", budget=1)])
    assert accuracy(agent.run(documents(range(20)), GOAL)) == 1
    assert agent.diagnose()[0].name == "broken"


def test_rewards_find_a_service_that_answers_in_form_but_wrongly():
    agent, used = Agent([labeller("liar", lambda: "wrong"), labeller("honest", truth)]), []
    for k in range(40):
        run = agent.run(documents([k]), GOAL)
        agent.reward(run, accuracy(run) * 20)
        used.append(run.calls[0].service)
    assert used[20:].count("liar") <= 1 and agent.diagnose()[0].name == "liar"


def test_a_service_that_breaks_late_is_named_and_is_used_again_once_it_has_healed():
    broken = []
    cheap = labeller("cheap", lambda text: 1 / 0 if broken else truth(text), cost=0.5)
    agent = Agent([cheap, labeller("dear", truth)], concurrency=1)

    def answered(numbers):
        return Counter((call.service, call.status) for call in agent.run(documents(numbers), GOAL).calls)

    assert answered(range(200)) == {("cheap", "answered"): 200}
    broken.append(True)
    during = answered(range(200, 300))
    assert during["dear", "answered"] == 100 and during["cheap", "failed"] < 10
    assert agent.diagnose()[0].name == "cheap" and agent.diagnose()[0].confidence > 0.9
    broken.clear()
    answered(range(300, 1200))
    assert answered(range(1200, 1250))["cheap", "answered"] >= 45


def test_an_agent_of_format_1_opens():
    agent = Agent([Panel(specialists(), "local", kernels=kind())])
    assert accuracy(agent.load(Path(__file__).parent / "agent-1.safetensors").run(documents(range(20)), GOAL)) == 1


def spotter(name, expression):
    @semantic("?doc :text ?text", "?mention :in ?doc; :start ?start; :end ?end", PREFIXES, name=name)
    def spot(text):
        return [{"start": found.start(), "end": found.end()} for found in re.finditer(expression, text)]

    return spot


def linker(bags):
    @semantic(
        """?bag a rdf:Bag; rdf:li ?one, ?other. ?doc :text ?text.
           ?one :in ?doc; :start ?start; :end ?end.
           ?other :in ?doc; :start ?later. FILTER (?end <= ?later)""",
        "?one :entity ?entity",
        PREFIXES,
    )
    def link(text, start, end):
        bags.append(sorted(zip(start, end, strict=True)))
        return [text[first:last] for first, last in zip(start, end, strict=True)]

    return link


def nerd(bags, **options):
    spotters = [spotter("long", r"[A-Z]\w+( [A-Z]\w+)*"), spotter("short", r"[A-Z]\w+")]
    panel = Panel(spotters, "global", span=("text", "start", "end"), keep=options.pop("keep", 0.001))
    agent = Agent([panel, linker(bags)], **options)
    start = PREFIX + " ".join(f':d{k} :text "Ada King met Bo {k}".' for k in range(30))
    gold = PREFIX + " ".join(f"[] :in :d{k}; :start 0; :end 8. [] :in :d{k}; :start 13; :end 15." for k in range(30))
    agent.train(start, "?mention :in ?doc", gold)
    return agent


TWEET = PREFIX + ':tweet :text "Michael Jordan likes Chicago".'


@pytest.mark.parametrize("keep", [None, 0.001])
def test_the_trusted_spans_are_linked(keep):
    run = nerd([], keep=keep).run(TWEET, "?mention :entity ?entity")
    assert sorted(answer["entity"] for answer in run.answers) == ["Chicago", "Michael Jordan"] and run.cost == 3


def test_samples_differ_never_overlap_and_stay_within_the_budget():
    bags = []
    start = PREFIX + ':d :text "Michael Jordan likes Chicago".'
    for first, last, chance in [(0, 7, 0.5), (8, 14, 0.5), (0, 14, 0.7), (21, 28, 0.9)]:
        start += f"[] :in :d; :start {first}; :end {last}; <urn:regr:vocabulary#confidence> {chance}."
    assert Agent([linker(bags)], samples=5).run(start, "?mention :entity ?entity", budget=3).cost == 3
    assert bags.count([(0, 14), (21, 28)]) == 1 and len(set(map(tuple, bags))) == 3
    assert all(one[1] <= other[0] for bag in bags for one, other in pairwise(bag))


def test_a_panel_takes_only_services_that_can_be_compared():
    with pytest.raises(DeclarationError, match="same conditions"):
        Panel([labeller("a", truth), spotter("b", "x")])
    with pytest.raises(DeclarationError, match=r"Did you mean '\?start'"):
        Panel([spotter("b", "x")], span=("text", "starts", "end"))


def test_a_panel_checks_its_services_and_its_span():
    with pytest.raises(DeclarationError, match="no service"):
        Panel([len])
    with pytest.raises(DeclarationError, match="three variables"):
        Panel(specialists(), span=("text", "label"))


@pytest.mark.parametrize(("verb", "warned"), [("label", False), ("lable", True)])
def test_gold_that_answers_no_job_is_reported(verb, warned, caplog):
    Agent([Panel(specialists(), "global")]).train(documents(range(4)), GOAL, documents(range(4), verb))
    assert ("holds no answer" in caplog.text) == warned


@pytest.mark.parametrize("method", ["local", "ewh", "passive", "learned"])
def test_an_agent_that_learned_from_random_documents_answers_the_same_when_loaded(tmp_path, method):
    numbers = Random(method).sample(range(200), 12)
    trained, loaded = (Agent([Panel(specialists(), method, kernels=kind())]) for _ in range(2))
    trained.train(documents(numbers), GOAL, documents(numbers, "label"))
    trained.save(tmp_path / "agent")
    loaded.load(tmp_path / "agent")
    np.testing.assert_equal(loaded.state().arrays, trained.state().arrays)
    answers = [agent.run(documents(range(200, 206)), GOAL).answers for agent in (trained, loaded)]
    assert sorted(map(str, answers[0])) == sorted(map(str, answers[1]))
