"""The imaging pipeline against real servers, healthy and not."""

import json
from collections import Counter

import numpy as np
import pytest
from rdflib import PROV, RDF, RDFS, Namespace
from starlette.responses import PlainTextResponse, Response

from programs import services as imaging
from programs.services import DATA, GOAL, PREFIXES, clinic
from regr.experts import Status
from regr.experts.services import Agent, IncompleteError, Service, load_services, semantic, service_app

REGR = Namespace("urn:regr:vocabulary#")
FAULTS = {
    "killed": None,
    "slow": "hang",
    "429": Response(status_code=429, headers={"Retry-After": "3600"}),
    "500": Response(status_code=500),
    "garbage": Response(b"\x00\xff<html>", media_type="text/turtle"),
    "off the point": PlainTextResponse("<a:a> <a:b> <a:c> ."),
}


@semantic("?event a :SurgicalEvent", "?event :phase ?phase", PREFIXES)
def recognize_phase():
    return "closure"


@semantic("?scan a :Headscan", "?thumbnail a :Thumbnail; :headscan ?scan", PREFIXES)
def make_thumbnail():
    return {}


@pytest.fixture
def servers(serve):
    return {f.name: serve(service_app(f)) for f in [*imaging.SERVICES, recognize_phase, make_thumbnail]}


def discover(servers, **options):
    return [service for server in servers.values() for service in load_services(server.url, **options)]


def posts(servers):
    return {name: server.posts for name, server in servers.items() if server.posts}


def by_hand(annotated):
    """Return the map of two scans from the functions themselves, called in the known order."""
    graph = clinic(annotated=annotated)

    def voxels(name):
        return np.array(json.loads(graph.value(DATA[name], imaging.TPM.voxels)))

    scaled = []
    for k in (1, 2):
        masked = imaging.mask_brain(voxels(f"scan{k}"), voxels("atlas"), voxels("atlasMask"))
        if k in annotated:
            marks = [voxels(f"{name}{k}") for name in ("minimum", "maximum", "exclude")]
            scaled.append(imaging.normalize_robustly(masked["brain"], *marks))
        else:
            scaled.append(imaging.normalize(**masked))
    moved = imaging.register(scaled, [1, 2])
    return imaging.draw_map(moved, [1, 2], [imaging.segment(image).tolist() for image in moved])["pixels"].tolist()


@pytest.mark.parametrize("annotated", [(), (2,), (1, 2)])
def test_the_agent_finds_the_pipeline_and_calls_nothing_else(servers, annotated):
    with Agent(discover(servers), PREFIXES) as agent:
        plan = agent.plan(clinic(annotated=annotated), GOAL)
        assert not posts(servers)
        [answer] = agent.run(clinic(annotated=annotated), GOAL).answers
    expected = Counter(mask_brain=2, register=1, segment=2, draw_map=1)
    expected += Counter(normalize=2 - len(annotated), normalize_robustly=len(annotated))
    assert posts(servers) == expected == sum(map(Counter, plan.stages), Counter())
    assert answer["pixels"] == by_hand(annotated)


def test_the_robust_normalizer_needs_all_of_its_extra_inputs():
    start = clinic(annotated=(1,)).remove((DATA.exclude1, None, None))
    assert Agent(imaging.SERVICES).plan(start, GOAL).stages[1] == {"normalize": 2}


def test_a_goal_that_lists_two_of_three_scans_leaves_the_third_alone():
    goal = "?map a :ProgressionMap; :content [ rdfs:member ?first, ?second ]"
    run = Agent(imaging.SERVICES).run(clinic(3), goal, {"first": DATA.scan1, "second": DATA.scan3})
    assert len(run.answers) == 1 and len(run.calls) == 8
    assert not any("scan2" in call.job.request for call in run.calls)


def test_each_patient_gets_a_map():
    start = clinic(4, annotated=())
    for scan in (DATA.scan3, DATA.scan4):
        start.set((scan, imaging.TPM.patient, DATA.other))
    answers = Agent(imaging.SERVICES).run(start, GOAL).answers
    assert {answer["patient"]: len(answer["pixels"][0]) for answer in answers} == {DATA.patient: 64, DATA.other: 64}


def inflict(fault, server):
    if fault == "killed":
        server.server.stop()
    server.fault = FAULTS[fault]


def after_first_call(server, action):
    """Have something happen in the middle of a run: when this server gets its first call."""
    app, left = server.app, [action]

    async def act(scope, receive, send):
        while left:
            left.pop()()
        await app(scope, receive, send)

    server.app = act


@pytest.mark.parametrize("fault", FAULTS)
def test_a_replica_takes_over_in_mid_run_and_the_diagnosis_names_the_server(servers, serve, fault):
    conditions, faulty = imaging.segment.conditions, serve(service_app(imaging.segment))
    timeout = 0.3 if fault == "slow" else 30
    cheap = Service(
        "cheap", faulty.url + "segment", str(conditions.pre), str(conditions.post), cost=0.5, timeout=timeout
    )
    with Agent([cheap, *discover(servers)], PREFIXES) as agent:
        after_first_call(servers["register"], lambda: inflict(fault, faulty))
        run = agent.run(clinic(), GOAL)
        assert run.answers[0]["pixels"] == by_hand((2,))
        paid = posts(servers)
        assert paid == Counter(mask_brain=2, normalize=1, normalize_robustly=1, register=1, segment=2, draw_map=1)
        first, second, *_ = agent.diagnose()
        assert first.name == "cheap" and first.confidence > 0.8 and second.confidence < 0.1
        again = agent.run(clinic(), GOAL)
    assert again.answers == run.answers and again.cost == 0 and posts(servers) == paid


@pytest.mark.parametrize("fault", ["killed", "garbage"])
def test_without_a_replica_the_plan_changes(servers, fault):
    with Agent(discover(servers, retries=0), PREFIXES) as agent:
        after_first_call(servers["mask_brain"], lambda: inflict(fault, servers["normalize_robustly"]))
        assert agent.run(clinic(), GOAL).answers[0]["pixels"] == by_hand(())
        assert (posts(servers)["mask_brain"], posts(servers)["register"]) == (2, 1)
        assert agent.diagnose()[0].name == "normalize_robustly"
        assert agent.plan(clinic(), GOAL).stages[1] == {"normalize": 2}


def test_a_failed_optional_step_is_done_without(servers):
    with Agent(discover(servers, retries=0), PREFIXES) as agent:
        inflict("500", servers["segment"])
        assert np.max(agent.run(clinic(), GOAL).answers[0]["pixels"]) < 255


def test_no_map_is_made_of_half_the_scans_and_a_new_process_pays_only_for_the_rest(servers, tmp_path):
    services = [discover(servers, cache=tmp_path / "answers", retries=0) for _ in range(2)]
    inflict("500", servers["normalize"])
    with (
        Agent(services[0], PREFIXES) as agent,
        pytest.raises(IncompleteError, match=r"normalize: .*HTTP 500") as raised,
    ):
        agent.run(clinic(), GOAL)
    assert not raised.value.run.answers and "register" not in posts(servers)
    assert raised.value.run.cost == sum(call.status is Status.ANSWERED for call in raised.value.run.calls)
    servers["normalize"].fault = None
    with Agent(services[1], PREFIXES) as agent:
        run = agent.run(clinic(), GOAL)
    assert run.answers[0]["pixels"] == by_hand((2,)) and posts(servers)["mask_brain"] == 2
    assert run.cost + raised.value.run.cost == 8


def test_the_provenance_leads_from_the_map_back_to_both_scans():
    run = Agent(imaging.SERVICES).run(clinic(), GOAL)
    provenance = run.provenance
    activities = list(provenance.subjects(RDF.type, PROV.Activity))
    names = [str(provenance.value(provenance.value(each, PROV.wasAssociatedWith), RDFS.label)) for each in activities]
    assert Counter(names) == Counter(call.service for call in run.calls)
    for each in activities:
        assert provenance.value(each, PROV.startedAtTime).value <= provenance.value(each, PROV.endedAtTime).value
    assert sum(provenance.value(each, REGR.cost).value for each in activities) == run.cost
    sources = set(provenance.objects(run.answers[0]["map"], (PROV.wasGeneratedBy / PROV.used) * "+"))
    assert {DATA.scan1, DATA.scan2, DATA.atlas, DATA.exclude2} <= sources
    assert (run.answers[0]["map"], RDF.type, imaging.TPM.ProgressionMap) in run.graph
