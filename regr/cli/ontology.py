"""The commands on an ontology alone: inspect and compile.

Each imports what it needs when it runs, so that `regr --help` stays instant.
"""

import json
import sys
import zlib
from enum import StrEnum
from pathlib import Path
from typing import Annotated, cast

import typer

import regr
from regr.errors import OntologyError, printable
from regr.graph import Graph
from regr.graph.axioms import Header, Reasoner

commands = typer.Typer()

_LISTS = ("concepts", "relations", "data_properties", "individuals", "axioms")  # what a summary leaves out
_CHECKSUM_COMMENT = b"\n# `regr compile` replaces this file only while it is unedited. Checksum: "


class ReasonerName(StrEnum):
    rustdl = "rustdl"
    hermit = "hermit"
    none = "none"


File = Annotated[Path, typer.Argument(help="An ontology, in any OWL syntax or OBO.", show_default=False)]
Imports = Annotated[
    list[Path] | None, typer.Option("--import", help="A file to load with it, or a folder to find imports in.")
]
Follow = Annotated[
    list[str] | None,
    typer.Option(
        metavar="RELATION",
        help="Give whatever has a term the terms that this relation leads to; or 'none'. In GO, by default, part_of.",
    ),
]


def followed_relations(follow: list[str] | None) -> list[str] | None:
    """Read the options such as `--follow part_of,regulates` and `--follow none`."""
    if not follow:
        return None
    names = [name.strip() for option in follow for name in option.split(",")]
    return [] if [name.lower() for name in names] == ["none"] else names


def with_following(
    ontology: Path, imports: list[Path] | None, follow: list[str] | None
) -> tuple[Graph | Path, list[Path]]:
    """Return the ontology and the imports to hand on. With --follow it is loaded here, imports and all."""
    if not follow:
        return ontology, imports or []
    return regr.load_ontology(ontology, imports=imports or (), follow=followed_relations(follow)), []


@commands.command()
def inspect(
    file: File,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    summary: Annotated[
        bool, typer.Option("--summary", help="Count the concepts and axioms; do not list them.")
    ] = False,
    concept: Annotated[
        list[str] | None, typer.Option(help="Report only on what bears on this class or relation.")
    ] = None,
    imports: Imports = None,
    follow: Follow = None,
    reasoner: Annotated[ReasonerName, typer.Option(help="HermiT needs Java.")] = ReasonerName.rustdl,
    time_limit: Annotated[float, typer.Option(help="Seconds for the reasoner.")] = Header.time_limit,
) -> None:
    """List an ontology's concepts, relations and unsatisfiable classes, and how far each axiom is enforced."""
    from regr.cli import inspection

    chosen = None if reasoner is ReasonerName.none else cast(Reasoner, reasoner.value)
    followed = followed_relations(follow)
    graph = regr.load_ontology(file, imports=imports or (), follow=followed, reasoner=chosen, time_limit=time_limit)
    report = inspection.inspect(graph, concept or [])
    if not as_json:
        print("\n".join(map(printable, inspection.lines(report, summary=summary))))
        return
    if summary:
        report = {key: value for key, value in report.items() if key not in _LISTS}
    print(json.dumps(report, indent=1))


@commands.command("compile")
def compile_(
    file: File,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .py file, or an OWL file such as .owl or .ttl.")
    ] = None,
    imports: Imports = None,
) -> None:
    """Write an ontology as the Python that declares its graph, to standard output unless --output is given."""
    from regr.owl import save_ontology, to_python

    graph = regr.load_ontology(file, imports=imports or ())
    if output is None:
        sys.stdout.buffer.write(to_python(graph).encode())
    elif output.exists() and output.samefile(file):
        raise OntologyError(f"{output} is the ontology itself, and would lose its annotations. Name another file.")
    elif output.suffix.lower() == ".py":
        _write_module(output, to_python(graph).encode())
    else:
        save_ontology(graph, output)


def _write_module(path: Path, code: bytes) -> None:
    """Write compiled code, but never over a person's work: a script, or a compiled module with sensors added."""
    from regr.storage.files import replacing

    if path.is_file():
        old = path.read_bytes().replace(b"\r\n", b"\n")  # git may have changed the line ends
        old_code, _, _ = old.rpartition(_CHECKSUM_COMMENT)
        if old not in (b"", code, _with_checksum(old_code)):
            raise OntologyError(
                f"{path} has code that `regr compile` did not write, which would be lost. "
                "Name another file, or remove this one."
            )
    with replacing(path, update=True) as draft:
        draft.write_bytes(_with_checksum(code))


def _with_checksum(code: bytes) -> bytes:
    return b"%s%s%08x\n" % (code, _CHECKSUM_COMMENT, zlib.crc32(code))
