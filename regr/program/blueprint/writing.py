"""Writing a program's blueprint.

Any program can be saved. What is not data is left out and named under "needs_script", and the model then opens only
with its script.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from regr.data import Format
from regr.graph import Graph, Property
from regr.graph.graph_data import ConceptKeys, graph_to_data
from regr.program.blueprint.left_out import OBSERVERS, LeftInScript
from regr.program.blueprint.values import ValueWriter
from regr.program.settings import Settings


def write_blueprint(
    graph: Graph, format: Format, settings: Settings, weights: Mapping[Property, float], losses: Iterable[Property]
) -> bytes:
    """Return the text of a blueprint.

    Args:
        weights: the user's factors for some properties' losses.
        losses: the properties that have a loss function of the user's.
    """
    keys = ConceptKeys(graph)
    writer = ValueWriter(keys)
    assignments, needs_script = _assignments_to_data(keys, writer)
    needs_script += [f"{target} has a loss function" for target in losses]
    data_format = writer.data(format)
    needs_script += [f"the data format is {code}" for code in writer.take_left_out()]

    blueprint = {
        "needs_script": needs_script,
        "data_format": data_format,
        **_settings_to_data(settings, writer),
        "weights": [writer.data([target, float(weight)]) for target, weight in weights.items()],
        "assignments": assignments,
        "parts": writer.parts,
    }
    sections = {name: _by_line(section, depth=1) for name, section in blueprint.items()}
    graph_sections = {name: _by_line(section, depth=2) for name, section in graph_to_data(graph, keys).items()}
    sections["graph"] = _object_of(graph_sections, depth=1)
    return f"{_object_of(sections, depth=0)}\n".encode("ascii")


def _assignments_to_data(keys: ConceptKeys, writer: ValueWriter) -> tuple[list[list[Any]], list[str]]:
    """Return a concept, a property's name and a sensor for each assignment, and a sentence for all that is left out."""
    assignments = []
    needs_script = []
    named_sensors = set()  # one learner may be on many properties, and is named at the first
    for key, concept in keys.concepts.items():
        for name, sensors in concept.properties.items():
            for sensor in sensors:
                assignments.append([key, name, writer.data(sensor)])
                left_out = writer.take_left_out()
                if id(sensor) not in named_sensors:
                    needs_script += [f"{concept[name]} has {code}" for code in left_out]
                named_sensors.add(id(sensor))
    return assignments, needs_script


def _settings_to_data(settings: Settings, writer: ValueWriter) -> dict[str, dict[str, Any]]:
    """Return the settings that are data, and what the others are. None of those is needed to predict."""
    data = {}
    left_in_script = {}
    for field in fields(settings):
        value = getattr(settings, field.name)
        if isinstance(value, LeftInScript):
            left_in_script[field.name] = value.code
            continue
        written = writer.data(value)
        left_out = writer.take_left_out()
        if not left_out:
            data[field.name] = written
        elif field.name not in OBSERVERS:
            left_in_script[field.name] = left_out[0]
    return {"settings": data, "settings_in_script": left_in_script}


def _by_line(section: Any, depth: int) -> str:
    """Return JSON with a line for each member, so that a sensor or an axiom is one line."""
    if section and isinstance(section, list):
        return _bracketed("[", map(json.dumps, section), "]", depth)
    if section and isinstance(section, dict):
        return _object_of({name: json.dumps(member) for name, member in section.items()}, depth)
    return json.dumps(section)


def _object_of(texts: Mapping[str, str], depth: int) -> str:
    """Return a JSON object whose members are JSON already."""
    return _bracketed("{", (f"{json.dumps(name)}: {text}" for name, text in texts.items()), "}", depth)


def _bracketed(opening: str, members: Iterable[str], closing: str, depth: int) -> str:
    indent = " " * depth
    lines = ",\n".join(f"{indent} {member}" for member in members)
    return f"{opening}\n{lines}\n{indent}{closing}"
