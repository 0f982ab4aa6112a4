"""The command `regr new`. It imports what it needs when it runs, so that `regr --help` stays instant."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import regr
from regr.cli.ontology import Imports
from regr.cli.tables import Mapping, Names, read_meanings
from regr.errors import InputError, printable

commands = typer.Typer()


@commands.command()
def new(
    file: Annotated[Path, typer.Argument(help="An ontology. If you have none, the data.", show_default=False)],
    folder: Annotated[Path, typer.Argument(help="Where to write. It is made if need be.", show_default=False)],
    data: Annotated[Path | None, typer.Option(help="A table or a corpus with labels, for the script to read.")] = None,
    labels: Annotated[Names, typer.Option(metavar="COLUMN", help="Where the labels are, if that is in doubt.")] = None,
    inputs: Annotated[Names, typer.Option("--input", metavar="COLUMN", help="Read one that it leaves out.")] = None,
    ignore: Annotated[Names, typer.Option(help="A column not to read, or a label that is no concept.")] = None,
    mapping: Mapping = None,
    concept: Annotated[Names, typer.Option(help="Without data: a class or relation to learn.")] = None,
    imports: Imports = None,
) -> None:
    """Write a script that learns an ontology's concepts from your table or corpus, or else from toy data."""
    from regr.cli.starter.data import DataOptions, data_starter, declared_hierarchy, is_data
    from regr.cli.starter.folder import SCRIPT_FILE
    from regr.cli.starter.toy import toy_starter

    if is_data(file):
        if imports:
            raise InputError(f"--import is for an ontology, and {file} is data. Give the ontology first, then --data.")
        graph = declared_hierarchy(file)
        if data and graph is None:
            raise InputError(f"{file} is data, not an ontology. Give the ontology first, and the data with --data.")
        data = data or file
    else:
        graph = regr.load_ontology(file, imports=imports or ())

    if data is None:
        assert graph is not None
        if labels or inputs or ignore or mapping:
            raise InputError("--labels, --input, --ignore and --map are about a data file. Add --data.")
        starter = toy_starter(graph, concept or [])
    else:
        if concept:
            raise InputError("With data, its labels say what to learn. Leave out --concept; --ignore drops a label.")
        options = DataOptions(labels or [], inputs or [], ignore or [], read_meanings(mapping))
        starter = data_starter(graph, data, folder, options)

    written = starter.write(folder)
    for remark in starter.remarks:
        print(printable(remark))
    print(printable(f"Wrote {', '.join(written)} in {folder}."))
    print(printable(f"Run it: python {shlex.quote(str(folder / SCRIPT_FILE))}"))
