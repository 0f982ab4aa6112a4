"""Commands on an ontology alone."""

import typer

commands = typer.Typer()
