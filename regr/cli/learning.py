"""Commands that drive a script: train, evaluate and predict."""

import typer

commands = typer.Typer()
