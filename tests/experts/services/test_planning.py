from collections import Counter
from itertools import combinations
from random import Random

import pytest
import rdflib

from regr.errors import DeclarationError, InputError
from regr.experts.services import Agent, IncompleteError, PatternError, UnreachableGoalError, semantic

PREFIX = "PREFIX : <http://e.test/> "
E = rdflib.Namespace("http://e.test/")
TWO = PREFIX + ":one a :A. :two a :A. "


def service(name, pre, post, function=dict, **options):
    return semantic(PREFIX + pre, PREFIX + post, name=name, **options)(function if function is not dict else lambda: {})


def step(name, needs, gives, **options):
    pre = " ".join(f"?in{k} a :{kind}." for k, kind in enumerate(needs))
    return service(name, pre, f"?out a :{gives}; :from ?in0", **options)


def called(services, start, goal, **options):
    return Counter(call.service for call in Agent(services).run(start, PREFIX + goal, **options).calls)


def derivable(rules, start):
    known = set(start)
    for _ in rules:
        known |= {gives for needs, gives in rules if known.issuperset(needs)}
    return known


@pytest.mark.parametrize("seed", range(60))
def test_a_plan_exists_just_where_enumeration_finds_one_and_has_no_needless_service(seed):
    random = Random(seed)
    rules = list(
        {(tuple(random.sample("ABCDEF", random.choice([1, 1, 2]))), random.choice("CDEF")): 0 for _ in range(9)}
    )
    services = [step(str(k), *rule) for k, rule in enumerate(rules)]
    start = PREFIX + ":a a :A. :b a :B."
    if "F" not in derivable(rules, "AB"):
        with pytest.raises(UnreachableGoalError):
            called(services, start, "?x a :F")
        return
    calls = called(services, start, "?x a :F")
    used = [rules[int(name)] for name in calls]
    assert "F" in derivable(used, "AB") and set(calls.values()) == {1}
    assert not any("F" in derivable(fewer, "AB") for fewer in combinations(used, len(used) - 1))


def test_the_cheaper_way_is_taken_for_each_thing():
    services = [
        step("direct", "A", "C", cost=5),
        step("first", "A", "B"),
        step("second", "B", "C"),
        step("x", "A", "D"),
    ]
    assert called(services, TWO, "?x a :C") == {"first": 2, "second": 2}
    assert called(services, TWO, "?x a :C; :from :two") == {"direct": 1}


def test_many_things_each_get_one_of_two_ways():
    services = [step("plain", "A", "B"), step("other", "AM", "B"), step("last", "B", "C")]
    start = PREFIX + ":model a :M. " + " ".join(f":a{k} a :A." for k in range(40))
    assert called(services, start, "?x a :C") == {"other": 40, "last": 40}


def test_services_with_different_background_data_are_still_alternatives():
    services = [step("atlas", "AX", "B", cost=2), step("model", "AY", "B")]
    assert called(services, TWO + ":x a :X. :y a :Y.", "?b a :B") == {"model": 2}


def test_what_the_start_has_already_is_not_made_again():
    services = [step("first", "A", "B"), step("second", "B", "C")]
    assert called(services, TWO + ":old a :B; :from :one.", "?c a :C; :from [ :from ?a ]") == {"first": 1, "second": 2}


def test_the_goal_can_ask_for_the_way_that_is_not_preferred():
    services = [
        service("cheap", "?a a :A", "?b a :B"),
        service("fine", "?a a :A", "?b a :B, :Fine", cost=9),
        step("next", "B", "C"),
        step("last", "C", "D"),
    ]
    assert called(services, TWO, "?d a :D; :from [ :from [ a :Fine ] ]") == {"fine": 2, "next": 2, "last": 2}


def test_a_service_works_on_its_own_result_only_if_the_goal_needs_it():
    services = [step("halve", "A", "A")]
    assert called(services, TWO, "?x :from :one") == {"halve": 1}
    assert called(services, TWO, "?x :from [ :from :one ]") == {"halve": 2}


def test_values_that_services_find_decide_what_is_called_next():
    services = [
        service("detect", "?doc :text ?text", "?doc :language ?language", lambda text: text[:2]),
        service("english", '?doc :language "en"', "?doc :tags ?tags", lambda: "en tags"),
        service("other", '?doc :language ?l FILTER (?l != "en")', "?doc :tags ?tags", lambda l: f"{l} tags", cost=2),  # noqa: E741
        service("count", "?b a rdf:Bag; rdf:li ?doc. ?doc :tags ?t", "?r :lists ?all", lambda t: ", ".join(sorted(t))),
    ]
    run = Agent(services).run(
        PREFIX + ':a :text "en x". :b :text "de x". :c :text "x"; :language "en".', "?r :lists ?all"
    )
    assert [answer["all"] for answer in run.answers] == ["de tags, en tags, en tags"]
    assert Counter(call.service for call in run.calls) == {"detect": 2, "english": 2, "other": 1, "count": 1}


def test_each_of_several_results_goes_on_and_may_be_a_resource_of_the_start():
    services = [
        service("split", "?doc :text ?text", "?word :in ?doc; :form ?form", lambda text: text.split()),
        service("link", "?word :form ?form", "?word :means ?thing", lambda form: E[form] if form.istitle() else None),
    ]
    start = PREFIX + ':d :text "Rome and Oslo". :Rome :size 3. :Oslo :size 1. :Bern :size 2.'
    run = Agent(services).run(start, "?word :means [ :size ?size ]")
    assert sorted(answer["size"] for answer in run.answers) == [1, 3] and len(run.calls) == 4


def test_a_pair_of_inputs_keeps_its_order():
    minus = service("minus", "?a :n ?x. ?b :n ?y FILTER (?a != ?b)", "?d :of ?a; :is ?v", lambda x, y: x - y)
    run = Agent([minus]).run(PREFIX + ":p :n 5. :q :n 3.", "?d :of ?a; :is ?v")
    assert sorted((answer["a"], answer["v"]) for answer in run.answers) == [(E.p, 2), (E.q, -2)]


def test_bags_of_the_start_stay_as_they_are():
    total = service("sum", "?bag a rdf:Bag. ?x rdfs:member ?bag; :n ?n", "?bag :sum ?sum", lambda n: sum(n))
    start = "PREFIX rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#>" + PREFIX + ":a :n 1. :b :n 2. :c :n 4."
    assert [answer["sum"] for answer in Agent([total]).run(start, "?bag :sum ?sum").answers] == [7]
    start += ":first a rdf:Bag; rdf:_1 :a; rdf:_2 :b. :second a rdf:Bag; rdf:li :c."
    answers = Agent([total]).run(start, "?bag :sum ?sum").answers
    assert {answer["bag"]: answer["sum"] for answer in answers} == {E.first: 3, E.second: 4}


def test_all_matches_of_an_optional_go_into_one_call():
    def tag(setting: list):
        return len(setting)

    tagger = service("tag", "?a a :A OPTIONAL { ?a :setting ?setting }", "?a :seen ?count", tag)
    answers = Agent([tagger]).run(TWO + ":one :setting 1, 2.", "?a :seen ?count").answers
    assert {answer["a"]: answer["count"] for answer in answers} == {E.one: 2, E.two: 0}


def test_bindings_are_data():
    nasty = '" } SERVICE <x:y> { ?a ?b ?c } #\n\\u0022'
    agent = Agent([service("size", "?doc :text ?text", "?doc :size ?size", lambda text: len(text))])
    start = (
        rdflib.Graph().add((rdflib.BNode("doc"), E.text, rdflib.Literal(nasty))).add((E.b, E.text, rdflib.Literal("b")))
    )
    for goal in ("?doc :text ?wanted; :size ?size", "?doc :text ?t; :size ?size FILTER (?t = ?wanted)"):
        run = agent.run(start, goal, {"wanted": nasty})
        assert [(answer["doc"], answer["size"]) for answer in run.answers] == [(rdflib.BNode("doc"), len(nasty))]
        assert len(run.calls) == 1
    with pytest.raises(InputError, match=r"Did you mean '\?size'"):
        agent.run(start, "?doc :size ?size", {"sizes": 1})


def test_a_budget_first_drops_the_optional_and_then_a_part_of_the_goal():
    services = [step("extra", "A", "X"), service("main", "?a a :A OPTIONAL { ?x a :X; :from ?a }", "?b a :B; :from ?a")]
    assert called(services, TWO, "?b a :B", budget=4) == {"extra": 2, "main": 2}
    services = [step("extra", "A", "X", cost=2), services[1]]
    assert called(services, TWO + ":three a :A.", "?b a :B; :from :three", budget=2) == {"main": 1}
    agent = Agent([step("first", "A", "B"), step("second", "B", "C")])
    with pytest.raises(IncompleteError, match="budget") as raised:
        agent.run(TWO, "?c a :C", budget=3)
    assert raised.value.run.cost == 2 and len(raised.value.run.answers) == 1
    again = agent.run(TWO, "?c a :C", budget=2)
    assert again.cost == 2 and len(again.answers) == 2


@pytest.mark.parametrize(
    ("start", "goal", "lines"),
    [
        (
            ":a a :A.",
            "?c a :C",
            ["goal needs ?c a :C, which second could", "first needs ?in1 a :Atlas, and nothing supplies"],
        ),
        (":a a :A.", "?c a :Atlass", ["goal needs ?c a :Atlass, and nothing supplies that. Did you mean ':Atlas'"]),
        (":a :size 3.", "?a a :Big", ["big needs FILTER (?size > 5), and no value passes it"]),
        (":a a :A. :x a :Atlas.", "?c a :C; :from :a", ["nothing supplies that"]),
        (":a a :A.", "?y a :Y", ["only supply one another"]),
    ],
)
def test_an_unreachable_goal_is_explained_by_what_nothing_supplies(start, goal, lines):
    services = [
        step("first", ["A", "Atlas"], "B"),
        step("second", "B", "C"),
        service("big", "?a :size ?size FILTER (?size > 5)", "?a a :Big"),
        service("there", "?x :is :X", "?y a :Y"),
        service("back", "?y a :Y", "?x :is :X"),
    ]
    with pytest.raises(UnreachableGoalError) as raised:
        Agent(services).run(PREFIX + start, goal)
    assert all(line in str(raised.value) for line in lines), raised.value
    assert not any(each.expert.calls for each in services)


@pytest.mark.parametrize(
    ("declare", "error", "message"),
    [
        (lambda: service("s", "?a a :A", "?a a :A"), PatternError, "promises nothing"),
        (lambda: service("s", "?a a :A OPTIONAL { ?a :p ?x }", "?b :q ?x"), PatternError, "within OPTIONAL"),
        (lambda: service("s", "?b a rdf:Bag; rdf:li ?m", "?b :q 1"), PatternError, r"nothing says what \?m is"),
        (lambda: service("s", "?a :text ?text", "?a :q ?q", lambda txt: 1), DeclarationError, "Did you mean 'text'"),
        (lambda: Agent([step("s", "A", "B"), step("s", "B", "C")]), DeclarationError, "2 services are called 's'"),
        (lambda: Agent([len]), DeclarationError, "is no service"),
        (lambda: Agent([step("s", "A", "B")]).run("not turtle", "?b a :B"), InputError, "Turtle is malformed"),
        (lambda: Agent([step("s", "A", "B")]).run("missing.ttl", "?b a :B"), InputError, "cannot be read"),
    ],
)
def test_a_faulty_declaration_names_its_cause(declare, error, message):
    with pytest.raises(error, match=message):
        declare()


@pytest.mark.parametrize("seed", range(40))
def test_each_scan_gets_to_the_goal_once_if_the_services_that_work_allow_it(seed):
    random = Random(seed)
    rules = [(random.sample("ABCDE", random.choice([1, 1, 2])), random.choice("BCDEF")) for _ in range(12)]
    broken, starts = random.sample(range(12), 2), [random.choice(["A", "A", "B", "AB", "C"]) for _ in range(3)]
    services = [
        service(
            str(k),
            " ".join(f"?{kind} a :{kind}; :scan ?scan." for kind in needs),
            f"?out a :{gives}; :scan ?scan",
            (lambda: 1 / 0) if k in broken else dict,
            cost=random.choice([1, 2]),
        )
        for k, (needs, gives) in enumerate(rules)
    ]
    start = PREFIX + " ".join(f"[] a :{kind}; :scan :s{k}." for k, kinds in enumerate(starts) for kind in kinds)
    working = [rule for k, rule in enumerate(rules) if k not in broken]
    reached, promised = ([E[f"s{k}"] for k in range(3) if "F" in derivable(r, starts[k])] for r in (working, rules))
    try:
        run = Agent(services).run(start, "?x a :F; :scan ?scan")
        assert reached == promised
    except IncompleteError as error:
        run = error.run
        assert reached != promised
    except UnreachableGoalError:
        assert not promised
        return
    assert sorted(answer["scan"] for answer in run.answers) == reached
    made = Counter((call.job.shared["?scan"], rules[int(call.service)][1]) for call in run.calls if call.result)
    assert set(made.values()) <= {1}
