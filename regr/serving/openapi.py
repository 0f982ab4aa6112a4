"""The OpenAPI document of what is served, from the types that check its requests."""

from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

from regr.serving.bodies import HealthBody, RefusalBody
from regr.serving.operations import Served, ServedOperation

_REFUSALS = {
    "400": "The body is no JSON, or is nested too deeply.",
    "408": "The body came too slowly.",
    "413": "The body, a list in it, or the memory that it needs is too large.",
    "415": "The body is not plain application/json.",
    "421": "The Host header is not a name of this server.",
    "422": "The input does not fit, has no consistent answer, or takes too long.",
    "500": "The server failed.",
    "502": "The experts or the language model that the model asks gave no answer.",
    "503": "The server is busy or is stopping. Try again.",
}


def openapi_document(served: Served) -> dict[str, Any]:
    types: dict[tuple[str, str], Any] = {("", "refusal"): RefusalBody, ("", "health"): HealthBody}
    for name, operation in served.operations.items():
        types[name, "request"] = operation.request_type
        types[name, "answer"] = operation.answer_type
    # Made in one call, the schemas share their components.
    inputs: list[Any] = [(key, "validation", TypeAdapter(kind)) for key, kind in types.items()]
    by_key_and_mode, components = TypeAdapter.json_schemas(inputs, ref_template="#/components/schemas/{model}")
    schemas = {key: schema for (key, _), schema in by_key_and_mode.items()}

    refusals = {status: _body(cause, schemas["", "refusal"]) for status, cause in _REFUSALS.items()}
    health_responses = {"200": _body("It can.", schemas["", "health"]), "503": refusals["503"]}
    health = {"operationId": "health", "summary": "Say whether the server can answer.", "responses": health_responses}
    paths: dict[str, Any] = {"/health": {"get": health}}
    for name, operation in served.operations.items():
        post = {
            "operationId": name,
            "summary": operation.summary,
            "requestBody": _request_body(operation, schemas[name, "request"]),
            "responses": {"200": _body("The answer.", schemas[name, "answer"]), **refusals},
        }
        paths[f"/{name}"] = {"post": post}
    return {
        "openapi": "3.1.0",
        "info": {"title": served.title, "version": version("regr")},
        "servers": [{"url": "."}],  # beside this document, wherever the app is mounted
        "paths": paths,
        "components": {"schemas": components["$defs"]},
    }


def _body(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _request_body(operation: ServedOperation, schema: dict[str, Any]) -> dict[str, Any]:
    examples = {f"example{number}": {"value": example} for number, example in enumerate(operation.examples, 1)}
    return {"required": True, "content": {"application/json": {"schema": schema, "examples": examples}}}
