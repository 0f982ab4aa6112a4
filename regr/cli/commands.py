"""All the commands under one name. Each imports what it needs when it runs, so that `--help` is quick."""

import sys
import warnings
from io import TextIOWrapper
from typing import Annotated

import typer

import regr
from regr.cli.experts import commands as experts_commands
from regr.cli.learning import commands as learning_commands
from regr.cli.new import commands as new_commands
from regr.cli.ontology import commands as ontology_commands
from regr.cli.report import commands as report_commands
from regr.cli.rules import commands as rules_commands
from regr.cli.serving import commands as serving_commands
from regr.cli.tables import commands as table_commands
from regr.cli.tuning import commands as tuning_commands
from regr.errors import RegrError, printable
from regr.storage.reads import recording_all_reads

app = typer.Typer(
    help="Learning-based programs from OWL ontologies, with exact inference.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(learning_commands)
app.add_typer(report_commands)
app.add_typer(table_commands)
app.add_typer(tuning_commands)
app.add_typer(serving_commands)
app.add_typer(ontology_commands)
app.add_typer(new_commands)
app.add_typer(rules_commands, name="rules")
app.add_typer(experts_commands, name="experts")


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"regr {regr.__version__}")
        raise typer.Exit


_Version = Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")]


@app.callback()
def _protect_inputs(context: typer.Context, version: _Version = False) -> None:
    # Typer runs this before any command, and leaves the block after it. No output can then replace a file that it read.
    context.with_resource(recording_all_reads())


def run() -> None:
    """Run a command, with its warnings and errors as plain lines and no traceback."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # as in files, whatever the locale
    warnings.showwarning = _show_warning
    try:
        app()
    except (RegrError, OSError) as error:
        sys.exit(_printable_lines(f"{type(error).__name__}: {error}"))


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(_printable_lines(f"Warning: {message}"), file=sys.stderr)


def _printable_lines(message: str) -> str:
    return "\n".join(map(printable, message.split("\n")))
