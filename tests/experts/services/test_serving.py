from threading import Event

import httpx
import pytest
import rdflib
from starlette.responses import PlainTextResponse, RedirectResponse

from regr.errors import DeclarationError, InputError
from regr.experts.services import (
    Agent,
    CallError,
    EndpointError,
    IncompleteError,
    Server,
    Service,
    describe,
    load_services,
    semantic,
    service_app,
)

PREFIXES = {"": "http://e.test/"}
START = '@prefix : <http://e.test/>. :doc :text "one two"; :owner "nobody else\'s business".'
TURTLE = {"Content-Type": "text/turtle"}
DESCRIPTION = '''
@prefix : <http://e.test/>. @prefix msm: <http://cms-wg.sti2.org/minimal-service-model#>.
@prefix sawsdl: <http://www.w3.org/ns/sawsdl#>. @prefix sparql: <http://www.w3.org/TR/rdf-sparql-query/#>.
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#>.
<URL> a :Counter; :contributor "someone"; sawsdl:modelReference
  [ a msm:Postcondition; rdf:value """{ ?doc :text ?text; :words ?count. }"""^^sparql:GraphPattern ],
  [ a msm:Precondition; rdf:value """{ ?doc :text ?text. }"""^^sparql:GraphPattern ].
'''


@semantic("?doc :text ?text", "?doc :words ?count", PREFIXES, cost=0.25)
def count(text):
    """Counts "words"."""
    if not text:
        raise KeyError("a private detail")
    return len(text.split())


def test_a_served_function_answers_any_http_client_on_loopback(caplog):
    with Server(count) as server, httpx.Client(base_url=server.url, trust_env=False) as client:
        assert server.url.startswith("http://127.0.0.1:")
        reply = rdflib.Graph().parse(data=client.post("count", content=START, headers=TURTLE).text, format="turtle")
        assert [value.toPython() for value in reply.objects()] == [2]
        assert client.get("count").text == client.get("").text == describe({server.url + "count": count})
        refused = client.post("count", content="<a:a> <a:b> <a:c> .", headers=TURTLE)
        assert refused.status_code == 422 and "?doc :text ?text does not hold" in refused.text
        failed = client.post("count", content='<a:a> <http://e.test/text> "" .', headers=TURTLE)
        assert failed.status_code == 500 and "private" not in failed.text and "private" in caplog.text
        assert client.post("count", content="}{", headers=TURTLE).status_code == 422
        assert client.post("count", content=START, headers={"Content-Type": "text/plain"}).status_code == 415
        assert "Did you mean 'count'" in client.get("counts").text
        assert client.get("", headers={"Host": "other.test"}).status_code == 421


def test_a_large_request_is_refused(serve):
    server = serve(service_app(count, max_bytes=10))
    assert httpx.post(server.url + "count", content=START, headers=TURTLE, trust_env=False).status_code == 413


@pytest.mark.parametrize(("syntax", "suffix"), [("turtle", "ttl"), ("json-ld", "jsonld"), ("xml", "RDF")])
def test_a_description_survives_any_syntax(syntax, suffix, tmp_path):
    path = tmp_path / f"services.{suffix}"
    rdflib.Graph().parse(data=describe({"https://api.test/count": count})).serialize(path, syntax)
    [loaded] = load_services(path, allow="https://api.test")
    assert (loaded.name, loaded.cost, loaded.conditions.key) == ("count", 0.25, count.conditions.key)


def test_a_description_from_a_file_is_called_only_if_allowed_and_gets_only_its_inputs(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cret-t0ken")
    server, other = serve(service_app(count)), serve(service_app(count))
    (path := tmp_path / "count.ttl").write_text(DESCRIPTION.replace("URL", server.url + "count"))
    for allow in ((), other.url, server.url + "other"):
        with pytest.raises(EndpointError, match="not allowed"):
            load_services(path, allow=allow)
    assert not server.requests
    headers = {server.url: {"Authorization": "${TOKEN}"}, other.url: {"X-Key": "${TOKEN}"}}
    with Agent(load_services(path, allow=server.url, headers=headers, cache=tmp_path / "cache")) as agent:
        run = agent.run(START, "?doc :words ?count")
        agent.save(tmp_path / "agent")
    assert run.answers[0]["count"] == 2 and "business" not in run.calls[0].job.request
    assert server.requests[0].headers["Authorization"] == "s3cret-t0ken" and "X-Key" not in server.requests[0].headers
    stored = [run.provenance.serialize().encode(), (tmp_path / "agent").read_bytes(), (tmp_path / "cache").read_bytes()]
    assert not any(b"s3cret" in content for content in stored)


def test_a_server_cannot_send_the_agent_elsewhere(serve):
    target = serve(service_app(count))
    with pytest.raises(EndpointError, match="not allowed"):
        load_services(serve(PlainTextResponse(DESCRIPTION.replace("URL", target.url + "count"))).url)
    with pytest.raises(CallError, match="not allowed"):
        load_services(serve(RedirectResponse(target.url)).url)
    server = serve(service_app(count))
    with Agent(load_services(server.url)) as agent, pytest.raises(IncompleteError, match="not allowed"):
        server.fault = RedirectResponse(target.url + "count")
        agent.run(START, "?doc :words ?count")
    assert not target.requests


def test_a_reply_cannot_say_more_about_the_inputs_than_was_promised(serve):
    server = serve(service_app(count))
    with Agent(load_services(server.url)) as agent:
        server.fault = PlainTextResponse("@prefix : <http://e.test/>. :doc :words 2; :owner :me.")
        assert len(agent.run(START, "?doc :words ?count").graph) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (START, "describes no service"),
        (DESCRIPTION.replace("msm:Postcondition", ":Other"), "needs one .*Postcondition"),
        (DESCRIPTION + '<URL> <urn:regr:vocabulary#cost> "dear".', "no number"),
        (DESCRIPTION[:-20], "malformed"),
    ],
)
def test_a_faulty_description_names_its_cause(text, message, tmp_path):
    (path := tmp_path / "services.ttl").write_text(text.replace("URL", "https://api.test/count"))
    with pytest.raises(InputError, match=message):
        load_services(path, allow="https://api.test")


@pytest.mark.parametrize(
    ("returned", "message"),
    [({"cuont": 1}, "Did you mean 'count'"), ({}, r"no value for \?count"), (object(), "no RDF value")],
)
def test_a_result_that_does_not_fit_the_postcondition_names_its_cause(returned, message):
    function = semantic("?doc :text ?text", "?doc :words ?count", PREFIXES)(lambda: returned)
    with pytest.raises(IncompleteError, match=message):
        Agent([function]).run(START, "?doc :words ?count")


def test_a_function_without_conditions_is_not_served():
    with pytest.raises(DeclarationError, match="@semantic"):
        Server(len)


def test_copies_of_a_service_on_two_servers_are_told_apart(serve):
    servers = [serve(service_app(count)) for _ in range(2)]
    with Agent([service for server in servers for service in load_services(server.url)]) as agent:
        servers[0].fault = PlainTextResponse("garbage")
        start = "@prefix : <http://e.test/>. " + " ".join(f':d{k} :text "{k}".' for k in range(20))
        assert len(agent.run(start, "?doc :words ?count").answers) == 20
        assert agent.diagnose()[0].name == f"count at {servers[0].url}count"


def test_a_call_that_is_still_awaited_is_not_charged_again():
    release, costs = Event(), []
    transport = httpx.MockTransport(lambda request: release.wait(20) and httpx.Response(204))
    slow = Service(
        "slow",
        "https://api.test/",
        "?doc :text ?text",
        "?doc :words ?count",
        PREFIXES,
        timeout=0.05,
        transport=transport,
    )
    for _ in range(2):
        with pytest.raises(IncompleteError) as raised:
            Agent([slow]).run(START, "?doc :words ?count")
        costs.append(raised.value.run.cost)
    release.set()
    assert costs == [1, 0] and slow.expert.calls == 1


@pytest.mark.parametrize("option", ["request", "response", "key"])
def test_a_service_refuses_the_options_that_its_conditions_settle(option):
    with pytest.raises(DeclarationError, match=f"no {option}="):
        Service("count", "https://api.test/", "?doc :text ?text", "?doc :words ?count", PREFIXES, **{option: str})


def test_an_agent_takes_a_list_of_services_and_a_number_as_its_budget():
    with pytest.raises(DeclarationError, match="as a list"):
        Agent(count)
    with pytest.raises(InputError, match="budget"):
        Agent([count]).run(START, "?doc :words ?count", budget=None)


def test_turtle_that_ends_like_a_files_name_is_no_file():
    assert Agent([count]).run(START + "\n# from notes.ttl", "?doc :words ?count").answers
