"""What a client is told when its request fails: the cause if it lies in the request, and nothing of the server."""

import logging
from reprlib import repr as brief

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from regr.errors import InputError, UnknownConceptError
from regr.experts.errors import ExpertError
from regr.inference import ContradictionError, TimeLimitError
from regr.serving.messages import FAILED, RawReply, refusal

logger = logging.getLogger("regr.serving")

_MOST_FAULTS_SHOWN = 3
_LONGEST_KEY_SHOWN = 80
_TOO_LARGE = ("too_long", "string_too_long")


def refusal_of_body(error: ValidationError) -> RawReply:
    """Return the reply to a body that is no JSON, or is not of the operation's type."""
    faults = error.errors(include_url=False)
    if faults[0]["type"] == "json_invalid":
        return refusal(400, "InvalidJson", f"{faults[0]['msg']}.")
    message = " ".join(map(_worded, faults[:_MOST_FAULTS_SHOWN]))
    if len(faults) > _MOST_FAULTS_SHOWN:
        message += f" There are {len(faults) - _MOST_FAULTS_SHOWN:,} more faults."
    if faults[0]["type"] in _TOO_LARGE:
        return refusal(413, "TooLarge", message)
    return refusal(422, "InputError", message)


def refusal_of_error(error: Exception) -> RawReply:
    """Return the reply to a request whose operation raised. Only errors that regr words about the input are shown."""
    if isinstance(error, MemoryError) or isinstance(error.__cause__, MemoryError):
        return refusal(413, "TooLarge", "The request needs more memory than there is. Send fewer or smaller samples.")
    if isinstance(error, TimeLimitError):
        message = "Time ran out before there was any consistent answer. Send fewer or smaller samples."
        return refusal(422, "TimeLimitError", message)
    for kind in (InputError, UnknownConceptError, ContradictionError):
        if isinstance(error, kind):
            return refusal(422, kind.__name__, str(error))
    logger.error("A request failed.", exc_info=error)
    if isinstance(error, ExpertError):  # its own words may hold an address
        message = "The model's experts gave no answer, or have used up their budget. The server's log has the details."
        return refusal(502, "ExpertError", message)
    return FAILED


def _worded(fault: ErrorDetails) -> str:
    """Return such as "samples[0].tokens: Input should be a valid array, not 7."."""
    steps = [f"[{step}]" if isinstance(step, int) else f".{step[:_LONGEST_KEY_SHOWN]}" for step in fault["loc"]]
    where = "".join(steps).removeprefix(".") or "The body"
    if fault["type"] == "missing":
        return f"{where} is missing."
    if fault["type"] == "extra_forbidden":
        return f"{where} is no field of this request. /openapi.json lists them."
    if fault["type"] in _TOO_LARGE:
        return f"{where}: {fault['msg'].replace(' after validation', '')}."
    return f"{where}: {fault['msg']}, not {brief(fault['input'])}."
