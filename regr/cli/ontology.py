"""Commands on an ontology alone."""

import json
import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, cast

import typer

import regr
from regr.errors import OntologyError, printable
from regr.graph.axioms import Header, Reasoner

commands = typer.Typer()

_LISTS = ("concepts", "relations", "data_properties", "individuals", "axioms")  # what a summary leaves out


class ReasonerName(StrEnum):
    rustdl = "rustdl"
    hermit = "hermit"
    none = "none"


File = Annotated[Path, typer.Argument(help="An ontology, in any OWL syntax or OBO.", show_default=False)]
Imports = Annotated[
    list[Path] | None, typer.Option("--import", help="A file to load with it, or a folder to find imports in.")
]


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
    reasoner: Annotated[ReasonerName, typer.Option(help="HermiT needs Java.")] = ReasonerName.rustdl,
    time_limit: Annotated[float, typer.Option(help="Seconds for the reasoner.")] = Header.time_limit,
) -> None:
    """List an ontology's concepts, relations and unsatisfiable classes, and how far each axiom is enforced."""
    from regr.cli import inspection

    chosen = None if reasoner is ReasonerName.none else cast(Reasoner, reasoner.value)
    graph = regr.load_ontology(file, imports=imports or (), reasoner=chosen, time_limit=time_limit)
    report = inspection.inspect(graph, concept or [])
    if as_json:
        kept = {key: value for key, value in report.items() if not (summary and key in _LISTS)}
        print(json.dumps(kept, indent=1))
    else:
        print("\n".join(map(printable, inspection.lines(report, summary=summary))))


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
    from regr.owl.save import write_whole

    graph = regr.load_ontology(file, imports=imports or ())
    if output is None:
        sys.stdout.buffer.write(to_python(graph).encode())
    elif output.exists() and output.samefile(file):
        raise OntologyError(f"{output} is the ontology itself, and would lose its annotations. Name another file.")
    elif output.suffix.lower() == ".py":
        write_whole(output, to_python(graph).encode())
    else:
        save_ontology(graph, output)


@commands.command()
def new(
    file: File,
    folder: Annotated[Path, typer.Argument(help="Where to write. It is made if need be.", show_default=False)],
    concept: Annotated[list[str] | None, typer.Option(help="A class or relation to learn. By default, a few.")] = None,
    imports: Imports = None,
) -> None:
    """Write a starter script for an ontology, with toy data, that runs as it is."""
    from regr.cli.starter import FILES, write_starter

    graph = regr.load_ontology(file, imports=imports or ())
    chosen = write_starter(graph, folder, concept or [])
    total = len(graph.concepts) + len(graph.relations)
    print(printable(f"Wrote {', '.join(FILES)} in {folder}, for {len(chosen)} of {total} classes and relations."))
    print(printable(f"Run it: python {shlex.quote(str(folder / FILES[0]))}"))
