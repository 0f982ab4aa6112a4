"""The types of the bodies that models and ontologies share, and the means to build those that depend on what is served.

One type both checks a request and describes it in the OpenAPI document, so the two cannot drift apart. The docstrings
of the classes go into that document.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field, GetPydanticSchema, with_config
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from regr.serving.limits import ServingLimits


def one_of(union: Any, wanted: str) -> Any:
    """Return a union that fails with one message, which names what is `wanted`, and not with one for each member."""
    error = {"custom_error_type": "wrong_type", "custom_error_message": f"Input should be {wanted}"}
    return Annotated[union, GetPydanticSchema(lambda source, handler: {**handler(source), **error})]


def described(kind: Any, description: str) -> Any:
    return Annotated[kind, Field(description=description)]


def list_of(item: Any, most: int | None = None) -> Any:
    """Return the type of a list. Its check stops at the first bad item, since a million messages help nobody."""
    return Annotated[list[item], Field(max_length=most, fail_fast=True)]


def record_type(name: str, fields: Mapping[str, Any], *, extra: Literal["allow", "forbid"] = "forbid") -> Any:
    """Return the type of a JSON object. Nothing is converted, so "7" is no number. Nor is NaN, which JSON lacks."""
    config = ConfigDict(strict=True, allow_inf_nan=False, extra=extra)
    return with_config(config)(TypedDict(name, dict(fields)))  # type: ignore[operator]


def request_type(name: str, fields: Mapping[str, Any], limits: ServingLimits) -> Any:
    """Return the type of a request, which may also ask for a shorter time limit than the server's."""
    seconds = Field(ge=0, le=limits.time_limit, default=limits.time_limit, description="Seconds of search.")
    return record_type(name, {**fields, "time_limit": NotRequired[Annotated[float, seconds]]})


def answer_type(name: str, fields: Mapping[str, Any]) -> Any:
    """Return the type of an answer, with the fields that `solved` gives each."""
    status = "'feasible' if time ran out: the answer is consistent, but is not proven to be the best."
    shared = {
        "status": described(Literal["optimal", "feasible"], status),
        "gap": described(float | None, "How much more the best answer may score, in log-odds. Null if unknown."),
        "warnings": described(list[str], "What was skipped or doubtful in the request."),
    }
    return record_type(name, {**shared, **fields})


Identifier: Any = one_of(str | int, "a text or a whole number")


class RefusalBody(TypedDict):
    """Why there is no answer."""

    error: Annotated[str, Field(description="A name for the cause, such as 'InputError'.")]
    message: Annotated[str, Field(description="The cause and the way out.")]


class HealthBody(TypedDict):
    """The server can answer."""

    status: Literal["ok"]


def solved(gap: float, **content: Any) -> dict[str, Any]:
    """Return an answer with this content, which says whether it is proven best."""
    return {"status": "feasible" if gap else "optimal", "gap": gap, "warnings": [], **content}
