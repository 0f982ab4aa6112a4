"""The engine against the definition: try every assignment of every rule until nothing changes."""

from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from regr.rules.swrl import Rules, chaining

DOMAIN = range(4)
VARIABLES = ["?x", "?y", "?z"]
ARITIES = {"A": 1, "B": 1, "p": 2, "q": 2, "r": 2}
BUILT_INS = {
    "lessThan": (2, lambda a, b: a < b),
    "notEqual": (2, lambda a, b: a != b),
    "equal": (2, lambda a, b: a == b),
    "mod": (3, lambda result, a, b: b != 0 and result == a % b),
}
DECLARED = "A(?x), B(?x), p(?x, ?x), q(?x, ?x), r(?x, ?x) -> A(?x)\n"
TRANSITIVE = ([("p", "?x", "?y"), ("p", "?y", "?z")], [("p", "?x", "?z")])


def atoms(terms):
    return st.one_of(st.tuples(st.just(name), *[terms] * arity) for name, arity in ARITIES.items())


@st.composite
def rules(draw):
    body = draw(st.lists(atoms(st.sampled_from([*VARIABLES * 3, 0, 1])), min_size=1, max_size=3))
    bound = [term for atom in body for term in atom[1:]]
    for name in draw(st.lists(st.sampled_from(list(BUILT_INS)), max_size=1)):
        inputs = [draw(st.sampled_from(bound)) for _ in range(BUILT_INS[name][0])]
        if name in ("mod", "equal"):
            inputs[0] = draw(st.sampled_from(VARIABLES))
        body.insert(draw(st.integers(0, len(body))), (name, *inputs))
        bound += inputs
    return body, draw(st.lists(atoms(st.sampled_from(bound)), min_size=1, max_size=2))


programs = st.lists(st.one_of(rules(), rules(), rules(), st.just(TRANSITIVE)), min_size=1, max_size=6)
fact_sets = st.lists(atoms(st.sampled_from(DOMAIN)), max_size=14)


def text(atoms):
    return ", ".join(f"{name}({', '.join(map(str, terms))})" for name, *terms in atoms)


def load(program, stated=()):
    return Rules(DECLARED + "\n".join(f"{text(body)} -> {text(head)}" for body, head in program) + "\n" + text(stated))


def firings(rule, known):
    for values in product(DOMAIN, repeat=len(VARIABLES)):
        binding = dict(zip(VARIABLES, values, strict=True))
        body, head = ([tuple(binding.get(term, term) for term in atom) for atom in side] for side in rule)
        if all(BUILT_INS[atom[0]][1](*atom[1:]) if atom[0] in BUILT_INS else atom in known for atom in body):
            yield from head


def naive(program, facts):
    known = set(facts)
    while new := {fact for rule in program for fact in firings(rule, known)} - known:
        known |= new
    return known


@settings(max_examples=150)
@given(programs, fact_sets, fact_sets, fact_sets)
def test_runs_match_the_naive_fixpoint_and_leave_no_trace(program, stated, first, second):
    engine = load(program, stated)
    for facts in (first, second, first[:2], first):
        assert set(engine.run(facts)) == naive(program, stated + facts)


@settings(max_examples=60)
@given(programs, fact_sets)
def test_the_fixpoint_is_the_same_when_joins_are_cut_into_chunks(program, facts):
    size, chaining._CHUNK = chaining._CHUNK, 2
    try:
        assert set(load(program).run(facts)) == naive(program, facts)
    finally:
        chaining._CHUNK = size


@settings(max_examples=60)
@given(programs, fact_sets, atoms(st.sampled_from(["?x", "?y", 1])))
def test_a_goal_has_the_answers_of_the_fixpoint(program, facts, goal):
    answers = load(program).query(text([goal]), facts)
    found = [tuple(answer.get(str(term)[1:], term) for term in goal) for answer in answers]
    assert sorted(found) == sorted(set(firings(([goal], [goal]), naive(program, facts))))


@settings(max_examples=60)
@given(programs, fact_sets, fact_sets)
def test_each_derivation_is_a_proof(program, stated, facts):
    result = load(program, stated).run(facts)
    assert set(result.derived) == naive(program, stated + facts) - set(stated + facts)

    def check(step, above):
        assert step.fact not in above
        if step.rule is None:
            assert step.fact in stated + facts
            return
        [rule] = {str(step.rule).removeprefix("Rule: ")} & written.keys()
        assert step.fact in firings(written[rule], {premise.fact for premise in step.premises})
        for premise in step.premises:
            check(premise, above | {step.fact})

    written = {f"{text(body)} -> {text(head)}": (body, head) for body, head in program}
    for fact in result:
        check(result.why(*fact), set())
