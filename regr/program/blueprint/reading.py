"""Reading a blueprint, which may come from anyone.

A *part* is an instance of a built-in class, such as a sensor. No part is made until the user has allowed all that it
would use outside the model's folder: its *accesses*.
"""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from regr.data import Format
from regr.errors import first_few, printable
from regr.graph import Concept, Graph, Property
from regr.graph.graph_data import graph_from_data
from regr.program.blueprint.built_ins import CLASSES
from regr.program.blueprint.folders import UNKNOWN_PLACE
from regr.program.blueprint.left_out import LeftInScript
from regr.program.blueprint.values import ValueReader
from regr.program.errors import ModelError
from regr.program.settings import Settings
from regr.storage.arguments import Access, Declared

_REASONS_SHOWN = 10


@dataclass(frozen=True)
class Blueprint:
    """What a `Program` is made from. The graph has its sensors, which have learned nothing yet."""

    graph: Graph
    format: Format
    settings: Settings
    weights: dict[Property | Concept, float]


def read_blueprint(text: bytes, where: str, allowed: Collection[str]) -> Blueprint:
    """Make all that a blueprint declares. Data that makes no sense raises whatever it leads to.

    Args:
        where: the folder, for messages.
        allowed: the names of the things outside the folder that it may use.

    Raises:
        ModelError: if it needs its script, or something that is not allowed.
    """
    data = json.loads(text)
    _require_no_script(data["needs_script"], where)
    graph, concepts = graph_from_data(data["graph"])
    _require_allowed(_foreseen_accesses(data["parts"], ValueReader(concepts, allowed)), allowed, where)

    reader = ValueReader(concepts, allowed)
    for number, entry in data["parts"].items():
        built_in = CLASSES.named(entry["class"])
        arguments = reader.arguments(entry["arguments"])
        if issubclass(built_in, Declared):
            # Asked again, since an argument that is itself a part was not known before, and could hide a name.
            _require_allowed(built_in.accesses(arguments), allowed, where)
            reader.parts[number] = built_in.from_arguments(arguments)
        else:
            reader.parts[number] = built_in(**arguments)
    for key, name, sensor in data["assignments"]:
        concepts[key].properties[name].append(reader.value(sensor))

    left_out = {name: LeftInScript(name, str(code)) for name, code in data["settings_in_script"].items()}
    settings = Settings().changed(reader.arguments(data["settings"]) | left_out)
    return Blueprint(graph, reader.value(data["data_format"]), settings, dict(reader.value(data["weights"])))


def _foreseen_accesses(parts: Mapping[str, Any], reader: ValueReader) -> list[Access]:
    """Return the accesses of all the parts without making any, so that one message can name them all."""
    reader.parts = dict.fromkeys(parts, Declared())  # where one part is another's argument, it answers for itself
    accesses = []
    for entry in parts.values():
        built_in = CLASSES.named(entry["class"])
        if issubclass(built_in, Declared):
            accesses += built_in.accesses(reader.arguments(entry["arguments"]))
    return list(dict.fromkeys(accesses))


def _require_allowed(accesses: list[Access], allowed: Collection[str], where: str) -> None:
    refused = [access for access in accesses if access.name not in allowed]
    if not refused:
        return
    lines = [f"The model in {where} uses what lies outside its folder:"]
    lines += [f"  it {access.use} {access.name!r}" for access in refused]
    lines.append("If you trust these, name each: in allow=[...] for regr.load, or after an --allow of its own.")
    if any(access.name.startswith(UNKNOWN_PLACE) for access in refused):
        lines.append(f"In place of {UNKNOWN_PLACE}, say where that folder is on this machine.")
    raise ModelError("\n".join(lines))


def _require_no_script(reasons: list[str], where: str) -> None:
    if not reasons:
        return
    lines = [f"The model in {where} needs its script, since a folder holds no code and no secret:"]
    lines += [f"  {printable(reason)}" for reason in first_few(reasons, _REASONS_SHOWN)]
    lines.append("Name the script first, as in `regr predict SCRIPT FILE --model DIR`, or call its program's load.")
    raise ModelError("\n".join(lines))
