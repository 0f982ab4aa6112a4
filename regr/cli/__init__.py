"""The `regr` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import signal
import sys
import warnings
from io import TextIOWrapper

import typer

from regr.cli import learning, ontology, report, rules, tables
from regr.errors import RegrError, printable

app = typer.Typer(
    help="Learning-based programs from OWL ontologies, with exact inference.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(learning.commands)
app.add_typer(report.commands)
app.add_typer(tables.commands)
app.add_typer(ontology.commands)
app.add_typer(rules.commands, name="rules")


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # as in files, whatever the locale
    warnings.showwarning = lambda message, *_, **__: print(_shown(f"Warning: {message}"), file=sys.stderr)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that a partial output is removed
    try:
        app()
    except (RegrError, OSError) as error:
        sys.exit(_shown(f"{type(error).__name__}: {error}"))


def _shown(message: str) -> str:
    return "\n".join(map(printable, message.split("\n")))
