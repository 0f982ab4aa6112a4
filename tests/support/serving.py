"""Serving an app on a free port, and holding its answers against its own description."""

from contextlib import contextmanager

import httpx
from jsonschema import Draft202012Validator

from regr.serving.connections import BoundedConnection
from regr.web.server import BackgroundServer


@contextmanager
def client_of(app):
    """Yield a client for an app. It has the app as `.app`."""
    with (
        app,
        BackgroundServer(app, "127.0.0.1", 0, BoundedConnection) as server,
        httpx.Client(base_url=server.url, trust_env=False, verify=False, timeout=60) as client,
    ):
        client.app = app
        client.description = client.get("openapi.json").json()
        yield client


def validator(description, content):
    schema = content["content"]["application/json"]["schema"]
    return Draft202012Validator(schema | {"components": description["components"]})


def answer(client, path, body, status=200):
    """Post a body, and check that the reply has this status and is as the description says."""
    response = client.post(path, json=body)
    assert response.status_code == status, response.text
    operation = client.description["paths"][f"/{path}"]["post"]
    validator(client.description, operation["responses"][str(status)]).validate(response.json())
    if status == 200:
        validator(client.description, operation["requestBody"]).validate(body)
    return response.json()
