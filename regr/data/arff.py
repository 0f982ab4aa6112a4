"""ARFF, as Weka writes it, dense or sparse, and with the class hierarchies of Clus.

A file declares its columns, which it calls attributes, each on a line `@attribute NAME TYPE`. The rows follow `@data`.

A *nominal* attribute has one of some listed values. A *hierarchical* one has classes of a hierarchy, with "@" between
them. A *sparse* row lists only the values that are not its columns' defaults.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from os import PathLike
from pathlib import Path
from reprlib import repr as brief
from typing import Literal

from regr.data.arff_syntax import (
    QUOTED,
    dense_values,
    listed_values,
    sparse_values,
    unquoted,
    without_comment,
    without_weight,
)
from regr.data.files import read_lines
from regr.data.header import NumberedLine
from regr.data.table import Block, Table
from regr.errors import InputError
from regr.graph import Concept, Graph

_ATTRIBUTE = re.compile(rf"@attribute\s+(?P<name>{QUOTED}|[^\s{{]+)\s*(?P<type>\S.*)", re.IGNORECASE)
_MEKA_LABELS = re.compile(r"(?<![^\s:])-[Cc]\s++(-?\d{1,9})\b")  # in the relation's name, as in 'music: -C 6'
_MAX_WEIGHT = 1e100  # so that their sum is finite
_MAX_PATH_LENGTH = 100  # each class of a tree is named by its whole path, so memory grows with the square of this


@dataclass(frozen=True)
class ArffAttribute:
    """A column's declaration.

    Attributes:
        values: a nominal attribute's values, or a hierarchical one's paths or edges.
        lists_edges: whether a hierarchical attribute's values are edges.
    """

    name: str
    kind: Literal["numeric", "nominal", "hierarchical", "string"]
    values: tuple[str, ...] = ()
    lists_edges: bool = False

    @property
    def parents(self) -> dict[str, list[str]]:
        """The classes of a hierarchical attribute, in the file's order, each with its parents.

        Clus lists either a tree's paths, such as 01/02/03, or a graph's edges, such as root/GO0003674.
        """
        paths = [value.split("/") for value in self.values]
        parents: dict[str, list[str]] = {}
        if self.lists_edges:
            for parent, child in paths:
                parents.setdefault(parent, [])
                parents.setdefault(child, []).append(parent)
            return parents
        for path in paths:
            above: list[str] = []
            for depth in range(1, len(path) + 1):
                name = "/".join(path[:depth])
                parents.setdefault(name, above)
                above = [name]
        return parents

    @property
    def zero(self) -> str:
        """The value that a sparse row leaves out."""
        if self.kind == "nominal" and self.values:
            return self.values[0]
        return "0" if self.kind == "numeric" else "?"


class ArffTable(Table):
    """A table whose columns are declared.

    Attributes:
        weights: how much each row counts, or nothing if all count the same.
        label_columns: those that hold the labels, where the file says so as MEKA does.
    """

    attributes: list[ArffAttribute]
    weights: Sequence[float] = ()
    label_columns: Sequence[int] = ()


def read_arff(text: Iterable[str], path: Path) -> ArffTable:
    """Read the lines of a whole ARFF file, and check each row against the declarations."""
    lines = _filled_lines(text)
    relation, attributes = _read_header(lines, path)
    zeros = [attribute.zero for attribute in attributes]
    rows = []
    numbers = []
    weights = []
    for number, line in lines:
        where = f"{path}, line {number}"
        values, weight = without_weight(line)
        row = sparse_values(values, zeros, where) if values.startswith("{") else dense_values(values, len(zeros))
        if len(row) != len(attributes):
            raise InputError(f"{where} has {len(row)} value(s), but the file declares {len(attributes)} attributes.")
        if weight > _MAX_WEIGHT:
            raise InputError(f"{where} has a weight above {_MAX_WEIGHT:g}. Only the ratios count, so scale them down.")
        rows.append(row)
        numbers.append(number)
        weights.append(weight)
    for column, attribute in enumerate(attributes):
        if attribute.kind == "hierarchical":
            attributes[column] = replace(attribute, lists_edges=_lists_edges(attribute, [row[column] for row in rows]))
    allowed = _allowed_values(attributes)
    for number, row in zip(numbers, rows, strict=True):
        _check_row(row, attributes, allowed, f"{path}, line {number}")

    blocks = [Block.of_rows(rows, numbers)] if rows else []
    table = ArffTable(path, [attribute.name for attribute in attributes], iter(blocks))
    if len(set(weights)) > 1:
        table.weights = weights
        table.notes.append(
            f"The rows of {path} have weights. They count where a program trains by gradients, and in choosing its "
            "epoch. In other scores, and in all else, each row counts once."
        )
    table.attributes = attributes
    table.label_columns = _label_columns(relation, len(attributes))
    return table


def load_hierarchy(path: str | PathLike[str]) -> Graph:
    """Return the classes that a Clus ARFF file declares, under the file's names and in its order.

    Args:
        path: a file with one attribute of the type `hierarchical`.
    """
    file = Path(path)
    attributes = read_arff(read_lines(file), file).attributes  # the rows tell a tree of two levels from a graph
    hierarchies = [attribute for attribute in attributes if attribute.kind == "hierarchical"]
    if len(hierarchies) != 1:
        raise InputError(
            f"{file} has {len(hierarchies)} hierarchical attributes, and must have one to give a hierarchy."
        )
    graph = Graph(name=file.name)
    graph.files.append(file.resolve())
    parents = hierarchies[0].parents
    concepts = {name: Concept(name, relation=False, graph=graph) for name in parents}
    for name, above in parents.items():
        if above:
            concepts[name].is_a(*(concepts[parent] for parent in above))
    return graph


def _filled_lines(text: Iterable[str]) -> Iterator[NumberedLine]:
    """Yield the lines that are not blank, without their comments."""
    for number, line in enumerate(text, 1):
        content = without_comment(line).strip()
        if content:
            yield number, content


def _label_columns(relation: str, count: int) -> range:
    """MEKA's `-C 3`, after a colon, says that the first three columns hold the labels, and `-C -3` the last three."""
    option = _MEKA_LABELS.search(relation.partition(":")[2])
    labels = int(option[1]) if option else 0
    return range(count)[labels:] if labels < 0 else range(count)[:labels]


def _read_header(lines: Iterator[NumberedLine], path: Path) -> tuple[str, list[ArffAttribute]]:
    """Take the lines up to `@data`, and leave the rest. Return the line `@relation`, and the attributes."""
    relation = ""
    attributes: list[ArffAttribute] = []
    for number, line in lines:
        where = f"{path}, line {number}"
        keyword = line.split()[0].lower()
        if keyword == "@data" and attributes:
            if line.lower() != keyword:
                raise InputError(f"{where} has more than @data. Start the first row on the next line.")
            return relation, attributes
        declared = _ATTRIBUTE.fullmatch(line)
        if declared:
            attributes.append(_attribute(unquoted(declared["name"]), declared["type"], where))
        elif keyword == "@relation":
            relation = line
        else:
            raise InputError(f"{where}: {brief(line)} is not ARFF's @relation, @attribute or @data.")
    raise InputError(f"{path} has no @data line, so it is not a whole ARFF file.")


def _attribute(name: str, declaration: str, where: str) -> ArffAttribute:
    """Return an attribute, given what its line says after the name."""
    if declaration.startswith("{") and "}" in declaration:
        in_braces = declaration[1 : declaration.rindex("}")]
        return ArffAttribute(name, "nominal", listed_values(in_braces))
    kind = declaration.split()[0].lower()
    after_kind = declaration[len(kind) :].strip()
    if kind == "hierarchical" and after_kind:
        paths = listed_values(after_kind)
        if any(path.count("/") >= _MAX_PATH_LENGTH for path in paths):
            raise InputError(f"{where}: a path has over {_MAX_PATH_LENGTH} levels. List the edges, as parent/child.")
        return ArffAttribute(name, "hierarchical", paths)
    if kind in ("numeric", "real", "integer"):
        return ArffAttribute(name, "numeric")
    if kind in ("string", "date", "key"):
        return ArffAttribute(name, "string")
    raise InputError(
        f"{where}: {name!r} has the type {brief(declaration)}. The types that can be read are numeric, string, date, "
        "{a, b, ...} and hierarchical with its classes."
    )


def _allowed_values(attributes: list[ArffAttribute]) -> dict[int, set[str]]:
    """Return what each column that declares its values may hold."""
    allowed = {}
    for column, attribute in enumerate(attributes):
        if attribute.kind == "nominal":
            allowed[column] = {"?", *attribute.values}
        elif attribute.kind == "hierarchical":
            allowed[column] = {"?", *attribute.parents}
    return allowed


def _lists_edges(attribute: ArffAttribute, cells: list[str]) -> bool:
    """Tell a graph's edges from the leaves of a tree with two levels, where both look like a/b.

    The rows name a tree's classes by their paths, and a graph has no loop.
    """
    if any(value.count("/") != 1 for value in attribute.values) or any("/" in cell for cell in cells):
        return False
    try:
        TopologicalSorter(replace(attribute, lists_edges=True).parents).prepare()
    except CycleError:
        return False
    return True


def _check_row(row: list[str], attributes: list[ArffAttribute], allowed: dict[int, set[str]], where: str) -> None:
    """Refuse a value that is not declared. One that only has spaces around it in excess loses them."""
    for column, declared in allowed.items():
        if row[column] in declared:
            continue
        row[column] = row[column].strip()
        attribute = attributes[column]
        values = row[column].split("@") if attribute.kind == "hierarchical" else [row[column]]
        for value in values:
            if value.strip() not in declared:
                raise InputError(f"{where}: the attribute {attribute.name!r} does not declare {value!r}.")
