import subprocess
import sys
from math import nan

import gymnasium
import numpy as np
import pytest
import rdflib
from gymnasium import spaces

from regr.agents.augmentation import AugmentObservation, Reading
from regr.errors import DeclarationError, InputError, UnknownConceptError
from regr.rules.swrl import ContradictionError, Rules

RULES = Rules("""
    volts(?d, ?u), amps(?d, ?i), multiply(?p, ?u, ?i) -> watts(?d, ?p)
    watts(?d, ?p), volts(?d, ?u), divide(?i, ?p, ?u) -> amps(?d, ?i)
    watts(?d, ?p), greaterThan(?p, 100) -> state(?d, hot), Alarm(?d)
""")
STATE = Reading("lamp", "state", values=["cold", "hot"], noisy=True)
CIRCUIT = [Reading("lamp", "volts"), Reading("lamp", "amps"), Reading("lamp", "watts", noisy=True), STATE, None]
BOX = spaces.Box(0, 500, (5,), np.float32)


class Replay(gymnasium.Env):
    action_space = spaces.Discrete(1)

    def __init__(self, space, *observations):
        self.observation_space, self.observations = space, iter(observations)

    def reset(self, *, seed=None, options=None):
        return next(self.observations), {}

    def step(self, action):
        return next(self.observations), 0.0, False, False, {}


def circuit(*observations, rules=RULES, readings=CIRCUIT, **options):
    return AugmentObservation(Replay(BOX, *np.float32(observations)), rules, readings, **options)


@pytest.mark.parametrize(
    ("read", "repaired"),
    [
        ([10, 2, 20, 0, 7], [10, 2, 20, 0, 7]),
        ([10, 2, 300, 0, 7], [10, 2, 20, 0, 7]),  # the wrong power does not make it hot
        ([100, 2, 5, 0, 7], [100, 2, 200, 1, 7]),
        ([100, nan, 300, 0, 7], [100, 3, 300, 1, 7]),  # a noisy reading that stands is used
        ([nan, 2, nan, 1, nan], [nan, 2, nan, 1, nan]),
        ([400, 2, 0, 0, 7], [400, 2, 500, 1, 7]),  # within the space
    ],
)
def test_readings_are_corrected_and_filled_in(read, repaired):
    original = np.float32(read)
    seen, _ = AugmentObservation(Replay(BOX, original), RULES, CIRCUIT).reset()
    np.testing.assert_array_equal(seen, np.float32(repaired), strict=True)
    np.testing.assert_array_equal(original, read)


def test_nested_spaces_keep_their_form():
    flags = spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(1)])
    space = spaces.Dict(meter=spaces.MultiDiscrete([[99, 99]], start=[[-1, -1]]), flags=flags, note=spaces.Text(9))
    space["power"] = spaces.Box(0, 500, ())
    readings = {
        "power": Reading("lamp", "watts"),
        "meter": [[Reading("lamp", "volts"), Reading("lamp", "amps", missing=-1)]],
        "flags": [STATE, [Reading("lamp", "Alarm", noisy=True)]],
    }
    read = {"meter": np.array([[50, -1]]), "flags": (0, np.int8([0])), "note": "a", "power": np.array(140, "f")}
    seen, _ = AugmentObservation(Replay(space, read), RULES, readings).reset()
    assert seen in space
    assert (seen["meter"].tolist(), seen["flags"][0], seen["flags"][1].tolist()) == ([[50, 3]], 1, [1])


def test_a_trusted_reading_repairs_a_noisy_one_of_the_same_property():
    rules = Rules("beside(hall, porch) beside(?a, ?b), heat(?a, ?t) -> heat(?b, ?t)")
    readings = [Reading("hall", "heat"), Reading("porch", "heat", noisy=True), None, None, None]
    assert circuit([20, 90, 0, 0, 0], rules=rules, readings=readings).reset()[0][1] == 20


def test_each_repair_has_a_derivation():
    env = circuit([100, 2, 5, 0, 7], [10, 2, 20, 0, 7])
    env.reset()
    assert [repair.fact for repair in env.repairs] == [("watts", "lamp", 200), ("state", "lamp", "hot")]
    assert env.repairs[0].built_ins == ["multiply(200.0, 100.0, 2.0)"]
    env.step(0)
    assert env.repairs == []


def test_it_wraps_a_registered_environment():
    rules = Rules("x(?c, ?v), abs(?d, ?v) -> speed(?c, ?d)")
    readings = [Reading("cart", "x"), Reading("cart", "speed", noisy=True), None, None]
    env = AugmentObservation(gymnasium.make("CartPole-v1"), rules, readings)
    for each in (env, gymnasium.make(env.spec)):
        seen, _ = each.reset(seed=0)
        assert seen[1] == abs(seen[0])


@pytest.mark.parametrize("suffix", [".ttl", ".jsonld", ".nt"])
@pytest.mark.filterwarnings("ignore::DeprecationWarning:rdflib")
def test_observations_export_as_sosa(tmp_path, suffix):
    env = circuit([10, nan, 20, 0, 7], [100, 2, 5, 0, 7], record=True)
    env.reset()
    env.step(0)
    env.export(tmp_path / f"run{suffix}", base="https://example.org/run")
    graph = rdflib.Graph().parse(tmp_path / f"run{suffix}")
    query = """SELECT ?step ?property ?new ?old ?rule WHERE {
        ?o a sosa:Observation; sosa:observedProperty ?property; sosa:hasSimpleResult|sosa:hasResult ?new;
           sosa:usedProcedure/rdfs:label ?rule; sosa:madeBySensor/sosa:observes ?property; sosa:resultTime ?time;
           sosa:hasFeatureOfInterest/ssn:hasProperty ?property;
           sosa:phenomenonTime/time:inTimePosition/time:numericPosition ?step
        OPTIONAL { ?o prov:wasRevisionOf/(sosa:hasSimpleResult|sosa:hasResult) ?old } } ORDER BY ?step ?property"""
    rows = graph.query(query, initNs={name: getattr(rdflib, name.upper()) for name in ("sosa", "ssn", "prov", "time")})
    own = "urn:regr:rules#"
    assert [[cell and cell.toPython() for cell in row[1:4]] for row in rows] == [
        [own + "amps", 2, None],
        [own + "state", own + "hot", "https://example.org/run/individual-cold"],
        [own + "watts", 200, 5],
    ]
    assert [(row.step.toPython(), "divide" in row.rule) for row in rows] == [(0, True), (1, False), (1, False)]
    assert len(set(graph.subjects(rdflib.RDF.type, rdflib.SOSA.Observation))) == 7 + 3
    for term in {term for triple in graph for term in triple}:
        assert all(term in known for known in (rdflib.SOSA, rdflib.SSN) if term.startswith(str(known)))


def test_a_failed_export_leaves_the_old_file(tmp_path):
    env = circuit([10, 2, 20, 0, 7])
    env.reset()
    (tmp_path / "run.ttl").write_text("old")
    with pytest.raises(InputError, match="base must be an IRI"):
        env.export(tmp_path / "run.ttl", base="my run")
    assert (tmp_path / "run.ttl").read_text() == "old"


@pytest.mark.parametrize(
    ("readings", "error", "message"),
    [
        (CIRCUIT[:4], DeclarationError, "each of the 5 numbers"),
        ([Reading("lamp", "volt"), *CIRCUIT[1:]], UnknownConceptError, "Did you mean 'volts'"),
        ([Reading("lamp", "volts", noisy=True), *CIRCUIT[1:]], DeclarationError, "No rule concludes volts"),
        ([*CIRCUIT[:3], Reading("lamp", "state", noisy=True), None], DeclarationError, "'hot', which has no number"),
        ([*CIRCUIT[:3], None, STATE], InputError, "Number 4 of the observation is 7.0, which is no code"),
    ],
)
def test_mistakes_are_named(readings, error, message):
    with pytest.raises(error, match=message):
        circuit([100, 2, 5, 0, 7], readings=readings).reset()


def test_two_values_for_one_reading_are_an_error():
    rules = Rules("volts(?d, ?u) -> watts(?d, ?u)  amps(?d, ?i) -> watts(?d, ?i)")
    with pytest.raises(ContradictionError, match=r"watts\(lamp, 10.0\), by(.|\n)*watts\(lamp, 2.0\), by"):
        circuit([10, 2, 0, 0, 0], rules=rules, readings=[*CIRCUIT[:3], None, None]).reset()


def test_without_gymnasium_the_error_names_the_extra():
    code = "import sys; sys.modules['gymnasium'] = None; import regr.agents.augmentation"
    assert "regr[agents]" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr


def test_the_number_for_no_reading_is_found_in_single_precision():
    readings = [Reading("lamp", "volts"), Reading("lamp", "amps", missing=-999.9), Reading("lamp", "watts"), None, None]
    assert circuit([10, -999.9, 20, 0, 0], readings=readings).reset()[0].tolist() == [10, 2, 20, 0, 0]
    with pytest.raises(DeclarationError, match="missing= must be a number"):
        circuit(readings=[Reading("lamp", "volts", missing="NA"), *readings[1:]])


def test_an_observation_that_does_not_fit_its_space_is_refused():
    with pytest.raises(InputError, match="has 2 numbers, but its space has 5"):
        circuit([10, 2]).reset()
