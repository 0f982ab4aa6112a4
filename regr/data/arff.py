"""ARFF, as Weka writes it, dense or sparse, and with the class hierarchies of Clus."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from reprlib import repr as brief
from typing import Literal

from regr.data.files import read_text
from regr.data.table import Block, Table
from regr.errors import InputError
from regr.graph import Concept, Graph

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*" """.strip()
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_CELL = re.compile(rf"\s*((?:\d+\s+)?(?:{_QUOTED})\s*|[^,]*),")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass(frozen=True)
class Attribute:
    """A column's declaration.

    Attributes:
        values: a nominal attribute's values, or a hierarchical one's paths or edges.
    """

    name: str
    kind: Literal["numeric", "nominal", "hierarchical", "string"]
    values: tuple[str, ...] = ()

    @property
    def parents(self) -> dict[str, list[str]]:
        """The classes of a hierarchical attribute, in the file's order, each with its parents.

        Clus lists either a tree's paths, such as 01/02/03, or a graph's edges, such as root/GO0003674.
        """
        steps = [value.split("/") for value in self.values]
        parents: dict[str, list[str]] = {}
        if all(len(step) == 2 for step in steps):
            for parent, child in steps:
                parents.setdefault(parent, [])
                parents.setdefault(child, []).append(parent)
        else:
            for step in steps:
                for depth in range(1, len(step) + 1):
                    parents.setdefault("/".join(step[:depth]), ["/".join(step[: depth - 1])] if depth > 1 else [])
        return parents


class ArffTable(Table):
    """A table whose columns are declared."""

    attributes: list[Attribute]


def read_arff(text: Iterable[str], path: Path) -> ArffTable:
    lines = ((n, line) for n, raw in enumerate(text, 1) if (line := raw.strip()) and not line.startswith("%"))
    attributes = _attributes(lines, path)
    allowed = {
        column: {"?", *(each.values if each.kind == "nominal" else each.parents)}
        for column, each in enumerate(attributes)
        if each.values
    }
    rows, numbers = [], []
    for number, line in lines:
        where = f"{path}, line {number}"
        row = _sparse(line, attributes, where) if line.startswith("{") else list(map(_unquoted, _cells(line)))
        if len(row) != len(attributes):
            raise InputError(f"{where} has {len(row)} value(s), but the file declares {len(attributes)} attributes.")
        for column, values in allowed.items():
            given = row[column].split("@") if attributes[column].kind == "hierarchical" else [row[column]]
            if odd := [value for value in given if value.strip() not in values]:
                raise InputError(f"{where}: the attribute {attributes[column].name!r} does not declare {odd[0]!r}.")
        rows.append(row)
        numbers.append(number)
    table = ArffTable(path, [each.name for each in attributes], iter([Block.of_rows(rows, numbers)] if rows else []))
    table.attributes = attributes
    return table


def load_hierarchy(path: str | PathLike[str]) -> Graph:
    """Return the classes that a Clus ARFF file declares, under the file's names and in its order."""
    file = Path(path)
    lines = ((n, line) for n, raw in enumerate(read_text(file).split("\n"), 1) if (line := raw.strip())[:1] not in "%")
    found = [each for each in _attributes(lines, file) if each.kind == "hierarchical"]
    if len(found) != 1:
        raise InputError(f"{file} has {len(found)} hierarchical attributes, and must have one to give a hierarchy.")
    graph, parents = Graph(name=file.name), found[0].parents
    concepts = {name: Concept(name, relation=False, graph=graph) for name in parents}
    for name, above in parents.items():
        if above:
            concepts[name].is_a(*(concepts[parent] for parent in above))
    return graph


def _attributes(lines: Iterable[tuple[int, str]], path: Path) -> list[Attribute]:
    attributes: list[Attribute] = []
    for number, line in lines:
        keyword = line.split()[0].lower()
        if keyword == "@data" and attributes:
            return attributes
        if declared := _ATTRIBUTE.fullmatch(line):
            attributes.append(_attribute(_unquoted(declared[1]), declared[2], f"{path}, line {number}"))
        elif keyword != "@relation":
            raise InputError(f"{path}, line {number}: {brief(line)} is not ARFF's @relation, @attribute or @data.")
    raise InputError(f"{path} has no @data line, so it is not a whole ARFF file.")


def _attribute(name: str, declaration: str, where: str) -> Attribute:
    kind = declaration.split()[0].lower()
    if declaration.startswith("{") and "}" in declaration:
        return Attribute(name, "nominal", tuple(map(_unquoted, _cells(declaration[1 : declaration.rindex("}")]))))
    if kind == "hierarchical" and (listed := declaration[len(kind) :].strip()):
        return Attribute(name, "hierarchical", tuple(map(_unquoted, _cells(listed))))
    if kind in ("numeric", "real", "integer"):
        return Attribute(name, "numeric")
    if kind in ("string", "date", "key"):
        return Attribute(name, "string")
    raise InputError(
        f"{where}: {name!r} has the type {brief(declaration)}. The types that can be read are numeric, string, date, "
        "{a, b, ...} and hierarchical with its classes."
    )


def _sparse(line: str, attributes: list[Attribute], where: str) -> list[str]:
    # What is left out is 0, which for a nominal attribute is its first value.
    row = [each.values[0] if each.kind == "nominal" else "0" if each.kind == "numeric" else "?" for each in attributes]
    for entry in filter(None, _cells(line[1:].removesuffix("}"))):
        given = re.fullmatch(r"(\d{1,9})\s+(.+)", entry)
        if not given or not line.endswith("}") or int(given[1]) >= len(row):
            raise InputError(f"{where}: a sparse row is {{index value, ...}}, counted from 0, not {brief(entry)}.")
        row[int(given[1])] = _unquoted(given[2])
    return row


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in (_CELL.findall(line + ",") if "'" in line or '"' in line else line.split(","))]


def _unquoted(cell: str) -> str:
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])
