"""Most cases are the examples of XPath Functions and Operators, which SWRL's built-ins refer to."""

from datetime import datetime

import pytest

from regr.rules.swrl import BuiltInWarning, RuleError, Rules

NONE = Rules()


@pytest.mark.parametrize(
    ("goal", "results"),
    [
        ("add(?r, 1, 2, 3.5)", [6.5]),
        ("swrlb:subtract(?r, 1, 1e3)", [-999]),
        ("multiply(?r, 2, 3, 4)", [24]),
        ("divide(?r, 7, 2)", [3.5]),
        ("divide(?r, 7, 0)", []),
        ("integerDivide(?r, -3, 2)", [-1]),
        ("integerDivide(?r, -3.5, -3)", [1]),
        ("mod(?r, 10, -3)", [1]),
        ("mod(?r, -10, 3)", [-1]),
        ("pow(?r, 3, 40)", [3**40]),
        ("pow(?r, 4, -0.5)", [0.5]),
        ("pow(?r, -8, 0.5)", []),
        ("pow(?r, 9, 99999999999)", []),
        ("unaryMinus(?n, 2), abs(?a, ?n), unaryPlus(?r, ?a)", [2]),
        ("ceiling(?r, -10.5)", [-10]),
        ("floor(?r, -10.5)", [-11]),
        ("round(?r, 2.5)", [3]),
        ("round(?r, -2.5)", [-2]),
        ("roundHalfToEven(?r, 2.5)", [2]),
        ("roundHalfToEven(?r, 35612.25, -2)", [35600]),
        ("sin(?s, 0), tan(?t, ?s), cos(?r, ?t)", [1]),
        ("booleanNot(?r, false)", [True]),
        ("equal(3, ?r)", [3]),
        ('stringConcat(?r, "un", "grateful"@en, 2.0, true)', ["ungrateful2true"]),
        ('substring(?r, "motor car", 6)', [" car"]),
        ('substring(?r, "12345", 1.5, 2.6)', ["234"]),
        ('substring(?r, "12345", 0, 3)', ["12"]),
        ('substring(?r, "12345", 5, -3)', [""]),
        ('stringLength(?r, "a→b")', [3]),
        ('normalizeSpace(?r, " The   wealthy ")', ["The wealthy"]),
        ('upperCase(?u, "abCd0"), lowerCase(?l, ?u), stringConcat(?r, ?u, ?l)', ["ABCD0abcd0"]),
        ('translate(?r, "--aaa--", "abc-", "ABC")', ["AAA"]),
        ('substringBefore(?r, "tattoo", "attoo")', ["t"]),
        ('substringBefore(?r, "tattoo", "x")', [""]),
        ('substringAfter(?r, "tattoo", "tat")', ["too"]),
        ('replace(?r, "abracadabra", "a(.)", "a$1$1")', ["abbraccaddabbra"]),
        ('replace(?r, "abracadabra", "A.*?A", "*", "i")', ["*c*bra"]),
        ('tokenize(?r, "1, 15, 24", "(,) *")', ["1", "15", "24"]),
    ],
)
def test_results(goal, results):
    assert [answer["r"] for answer in NONE.query(goal)] == results


@pytest.mark.parametrize(
    ("holds", "fails"),
    [
        ("equal(1, 1.0)", 'equal(1, "1")'),
        ("notEqual(1, 2)", "notEqual(2, 2)"),
        ("lessThan(9, 10)", 'lessThan("9", "10")'),
        ("lessThanOrEqual(2, 2)", "lessThanOrEqual(3, 2)"),
        ('greaterThan("2020-02-01"^^xsd:date, "2020-01-31"^^xsd:date)', "greaterThan(2, 2)"),
        ("greaterThanOrEqual(2, 2)", "greaterThanOrEqual(1, 2)"),
        ("add(5, 2, 3)", "add(6, 2, 3)"),
        ('stringEqualIgnoreCase("Ab", "aB")', 'stringEqualIgnoreCase("Ab", "A")'),
        ('contains("tattoo", "tt")', 'contains("tattoo", "TT")'),
        ('containsIgnoreCase("tattoo", "TT")', 'containsIgnoreCase("tt", "tattoo")'),
        ('startsWith("tattoo", "tat")', 'startsWith("tattoo", "too")'),
        ('endsWith("tattoo", "too")', 'endsWith("tattoo", "tat")'),
        ('matches("abracadabra", "bra")', 'matches("abracadabra", "^bra")'),
        ("(xsd:integer[>= 18])(18)", "(xsd:integer[>= 18])(18.5)"),
        ("xsd:unsignedByte(255)", "xsd:unsignedByte(256)"),
        ("differentFrom(ann, bob)", "sameAs(ann, bob)"),
    ],
)
def test_tests(holds, fails):
    assert (NONE.query(holds), NONE.query(fails)) == ([{}], [])


@pytest.mark.parametrize("goal", ['greaterThan("31", 17)', 'add(?r, "a", "b")', 'multiply(?r, "a", 3)'])
def test_a_value_of_the_wrong_type_fails_aloud(goal):
    with pytest.warns(BuiltInWarning, match="str"):
        assert NONE.query(goal) == []


BASKETS = """
    holds(b1, apple), holds(b1, pear), holds(b1, plum), weight(apple, 2), weight(pear, 2), weight(plum, 5)
    Basket(b1), Basket(b2)
"""


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("sum", {"b1": 9, "b2": 0}),
        ("count", {"b1": 2, "b2": 0}),
        ("min", {"b1": 2}),
        ("max", {"b1": 5}),
        ("mean", {"b1": 3}),
    ],
)
def test_aggregates(name, expected):
    rules = Rules(BASKETS, f"Basket(?b), {name}(?v, ?b, holds, weight) -> value(?b, ?v)")
    assert dict(rules.run()["value"]) == expected


def test_a_sum_counts_what_two_ways_reach_once():
    rules = Rules("p(a, b), p(a, c), p(b, d), p(c, d), weight(d, 5)")
    assert rules.query("sum(?s, a, p, p, weight), count(?n, a, p, p)") == [{"s": 5, "n": 1}]


def test_an_aggregate_waits_for_all_that_it_sums():
    rules = Rules("""
        Part(?x), sum(?n, ?x, "inverse within", size) -> total(?x, ?n)
        Part(?x), count(?n, ?x, "inverse within") -> size(?x, ?n)
        within(?x, ?y), within(?y, ?z) -> within(?x, ?z)
        within(?x, ?y) -> Part(?x), Part(?y)
    """)
    facts = rules.run([("within", n, n + 1) for n in range(4)])
    assert dict(facts["total"]) == {0: 0, 1: 0, 2: 1, 3: 3, 4: 6}
    assert ("size", 3, 3) in [premise.fact for premise in facts.why("total", 4, 6).premises]


def test_an_aggregate_over_its_own_conclusion_is_refused():
    with pytest.raises(RuleError, match="depend on its own conclusion, cost"):
        Rules("Part(?x), sum(?n, ?x, hasPart, cost) -> cost(?x, ?n)")


def test_a_time_with_no_zone_is_ordered_as_utc():
    noon = '"2020-01-01T13:00:00+01:00"^^xsd:dateTime'
    rules = Rules(f"""
        at(?x, ?t) ^ lessThan(?t, {noon}) -> Early(?x)
        at(?x, ?t) ^ dateTime[> {noon}](?t) -> Late(?x)
        Both(?x) ^ max(?t, ?x, at) -> last(?x, ?t)
        stringConcat(?s, "at ", "2020-01-01T12:00:00Z"^^xsd:dateTime) ^ Both(?x) -> text(?x, ?s)
        at(c, {noon})
    """)
    before, after = (datetime.fromisoformat(f"2020-01-01T{clock}") for clock in ("11:30", "12:30"))
    facts = rules.run([("at", "a", before), ("at", "b", after), ("at", "c", after), ("Both", "c")])
    assert (facts["Early"], sorted(facts["Late"])) == (["a"], ["b", "c"])
    assert facts["last"] == [("c", after)]
    assert facts["text"] == [("c", "at 2020-01-01T12:00:00Z")]


def test_a_data_range_is_an_atom_as_protege_writes_it(tmp_path):
    (tmp_path / "o.omn").write_text("DataProperty: age Rule: age(?x, ?a), xsd:integer[<18,>0](?a) -> Child(?x)")
    rules = Rules(tmp_path / "o.omn", "age(?x, ?a), integer[>= 18](?a) -> Adult(?x)")
    facts = rules.run([("age", "ann", 17), ("age", "bob", 18)])
    assert (facts["Child"], facts["Adult"]) == (["ann"], ["bob"])
