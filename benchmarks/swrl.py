"""The speed of the rule engine: a million facts, one step of the job shop, and the same rules through owlready2.

    python benchmarks/swrl.py [million] [step] [owlready2]

Times run from the facts in a Python list to the derived ones, with loading the rules. owlready2 needs Java.
"""

import random
import sys
from pathlib import Path
from statistics import median
from time import perf_counter, process_time

from regr.rules.swrl import Rules

ANCESTORS = [
    "hasParent(?x, ?y) -> hasAncestor(?x, ?y)",
    "hasAncestor(?x, ?y), hasAncestor(?y, ?z) -> hasAncestor(?x, ?z)",
]
KINSHIP = [
    *ANCESTORS,
    "hasParent(?x, ?p), hasParent(?p, ?g) -> hasGrandparent(?x, ?g)",
    "hasParent(?x, ?p), Man(?p) -> hasFather(?x, ?p)",
    "hasGrandparent(?x, ?g), hasGrandparent(?y, ?g) -> sharesGrandparent(?x, ?y)",
]
BILLING = [
    "price(?x, ?p), amount(?x, ?n), multiply(?c, ?p, ?n) -> cost(?x, ?c)",
    "cost(?x, ?c), greaterThan(?c, 100) -> Large(?x)",
    "hasLine(?o, ?x) -> Order(?o)",
    "Order(?o), sum(?t, ?o, hasLine, cost) -> total(?o, ?t)",
]


def family(people):
    chance = random.Random(0)
    parents = [("hasParent", f"p{n}", f"p{chance.randrange(n)}") for n in range(1, people)]
    return parents + [("Man", f"p{n}") for n in range(0, people, 2)]


def lines(count):
    chance = random.Random(0)
    facts = [("hasLine", f"o{n // 4}", f"l{n}") for n in range(count)]
    return facts + [(name, f"l{n}", chance.randint(1, 30)) for name in ("price", "amount") for n in range(count)]


def derive(rules, facts):
    started = perf_counter()
    derived = Rules(*rules).run(facts).derived
    return derived, perf_counter() - started


def million():
    chain = [("hasParent", f"p{n}", f"p{n + 1}") for n in range(1414)]
    for name, rules, facts in [
        ("a transitive chain", ANCESTORS, chain),
        ("kinship", KINSHIP, family(55_000)),
        ("arithmetic and sums", BILLING, lines(470_000)),
    ]:
        derived, seconds = derive(rules, facts)
        print(f"{name}: {len(derived):,} facts from {len(facts):,} in {seconds:.1f} s")
        del derived


def step_times(rounds=40):
    """Return the CPU milliseconds of a plain step, and what the wrapper adds, at each level of noise."""
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "programs"))
    from job_shop import JobShop, augmented, load_rules

    levels, chance = ("low", "high", "harsh"), random.Random(0)
    pairs = {noise: (JobShop("heavy", noise), augmented(JobShop("heavy", noise), load_rules())) for noise in levels}
    times = {env: [] for pair in pairs.values() for env in pair}
    for env in times:
        env.reset(seed=0)
    for _ in range(rounds):  # the levels take turns, so that a slow spell of the machine slows all alike
        actions = chance.choices(range(8), k=100)
        for env, taken in times.items():
            started = process_time()
            for action in actions:
                env.step(action)
            taken.append((process_time() - started) * 1000 / len(actions))
    typical = {env: median(taken) for env, taken in times.items()}
    return {noise: (typical[plain], typical[wrapped] - typical[plain]) for noise, (plain, wrapped) in pairs.items()}


def step():
    for noise, (plain, added) in step_times().items():
        print(f"{noise} noise: a step takes {plain:.3f} ms, and the wrapper adds {added:.3f} ms")


def owlready2():
    import owlready2 as owl

    for people in (30, 300):
        facts = family(people)
        ours, seconds = derive(KINSHIP, facts)
        for name, reason in [("Pellet", owl.sync_reasoner_pellet), ("HermiT", owl.sync_reasoner_hermit)]:
            started = perf_counter()
            world = owl.World()
            ontology = world.get_ontology("http://example.org/family")
            with ontology:
                type("Man", (owl.Thing,), {})
                properties = {key: type(key, (owl.ObjectProperty,), {}) for key in {"hasParent", *(f[0] for f in ours)}}
                known = {key: owl.Thing(key, namespace=ontology) for key in {key for f in facts for key in f[1:]}}
                for verb, subject, *target in facts:
                    owner = getattr(known[subject], verb if target else "is_a")
                    owner.append(known[target[0]] if target else ontology.Man)
                for rule in KINSHIP:
                    owl.Imp().set_as_rule(rule)
                try:
                    reason(world, infer_property_values=True, debug=0)
                except owl.OwlReadyJavaError as error:
                    print(f"{name} does not run here: {' '.join(str(error).split())[:400]}")
                    continue
            theirs = {(key, a.name, b.name) for key, each in properties.items() for a, b in each.get_relations()}
            taken = perf_counter() - started
            agreement = "the same" if theirs - set(facts) == set(ours) else f"{len(theirs - set(facts)):,}"
            print(
                f"{len(ours):,} facts in {seconds * 1000:.1f} ms; {name} gives {agreement} in {taken:.2f} s, "
                f"{taken / seconds:,.0f} times as long"
            )


if __name__ == "__main__":
    Rules(*ANCESTORS)  # the imports that loading needs are no part of the timings
    parts = {part.__name__: part for part in (million, step, owlready2)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
