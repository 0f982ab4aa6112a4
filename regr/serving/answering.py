"""From requests' bytes to their replies' bytes, inside a worker.

A *job* is the requests that a worker gets at once. They are answered together only where that ends without a hitch. An
error, a warning or a time-out might stem from any of them, or quote any of them. So it is thrown away, and each half of
the job is tried by itself, down to the one request that it belongs to.
"""

import json
import logging
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from regr.data.json_forms import array_as_list
from regr.data.keys import InputWarning
from regr.errors import OntologyError
from regr.logic.shapes import UnenforcedShapeWarning
from regr.serving.messages import RawReply, RawRequest
from regr.serving.openapi import openapi_document
from regr.serving.operations import Content, Served, ServedOperation
from regr.serving.refusals import refusal_of_body, refusal_of_error

logger = logging.getLogger("regr.serving")

_FOR_CLIENTS = (InputWarning, UnenforcedShapeWarning)


class Answerer:
    """Checks requests, and answers them with the operations of a model or an ontology."""

    def __init__(self, served: Served) -> None:
        self._served = served
        self.operations = served.operations
        self._checkers = {name: TypeAdapter(operation.request_type) for name, operation in self.operations.items()}

    def description(self) -> dict[str, Any]:
        return openapi_document(self._served)

    def warm_up(self) -> None:
        """Answer the examples, so that no worker pays for first imports and for compiling the constraints.

        An example is made up from the types alone, so the model may refuse it. The description then goes without.
        """
        for name, operation in self.operations.items():
            accepted = [example for example in operation.examples if self._accepts(name, example)]
            self.operations[name] = operation._replace(examples=accepted)

    def _accepts(self, name: str, example: Content) -> bool:
        try:
            with _noting():
                self.operations[name].answer(self._checkers[name].validate_json(json.dumps(example)))
        except OntologyError:  # such as an inconsistent one, on which every request would fail
            raise
        except Exception:
            return False
        return True

    def replies(self, job: list[RawRequest]) -> list[RawReply]:
        """Return the reply to each request, in their order."""
        replies: dict[int, RawReply] = {}
        checked: dict[str, dict[int, Content]] = defaultdict(dict)  # by operation, and by place in the job
        for place, request in enumerate(job):
            try:
                checked[request.operation][place] = self._checkers[request.operation].validate_json(request.body)
            except ValidationError as error:
                replies[place] = refusal_of_body(error)
        for name, contents in checked.items():
            answered = _answer_all(self.operations[name], list(contents.values()))
            replies.update(zip(contents, answered, strict=True))
        return [replies[place] for place in range(len(job))]


def _answer_all(operation: ServedOperation, requests: list[Content]) -> list[RawReply]:
    """Answer the requests at once if that goes without a hitch, and otherwise each half by itself."""
    if len(requests) <= 1 or operation.answer_together is None:
        return [_answer_alone(operation, request) for request in requests]
    with suppress(Exception), _noting() as notes:  # it will come again for the request that caused it
        answers = operation.answer_together(requests)
        if answers is not None and not notes:
            return list(map(_reply, answers))
    half = len(requests) // 2
    return _answer_all(operation, requests[:half]) + _answer_all(operation, requests[half:])


def _answer_alone(operation: ServedOperation, request: Content) -> RawReply:
    try:
        with _noting() as notes:
            answer = operation.answer(request)
        answer["warnings"] = list(dict.fromkeys([*answer["warnings"], *notes]))
        return _reply(answer)
    except Exception as error:
        return refusal_of_error(error)


def _reply(answer: Content) -> RawReply:
    return RawReply(200, to_json(answer, inf_nan_mode="null", fallback=array_as_list))


@contextmanager
def _noting() -> Iterator[list[str]]:
    """Collect what regr says of the answer. Any other warning may name a file of the server, so it goes to the log."""
    notes: list[str] = []

    def take(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        if issubclass(category, _FOR_CLIENTS):
            notes.append(str(message))
        else:
            logger.warning("%s: %s", category.__name__, message)

    with warnings.catch_warnings(action="always"):
        warnings.showwarning = take
        yield notes
