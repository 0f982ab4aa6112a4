"""`regr serve`: a model or an ontology as an HTTP service."""

import sys
from contextlib import ExitStack
from pathlib import Path
from time import sleep
from typing import TYPE_CHECKING, Annotated, Any

import typer

from regr.cli.facts import KnownFiles, known_file
from regr.cli.models import AllowOption, is_script
from regr.cli.ontology import Follow, Imports, with_following
from regr.cli.tables import Mapping, Names, read_meanings, split_at_commas
from regr.errors import InputError, RegrError

if TYPE_CHECKING:
    from regr.serving import ServingApp

commands = typer.Typer()

_CHECK_SECONDS = 1.0


@commands.command()
def serve(
    source: Annotated[
        Path | None, typer.Argument(help="An ontology. Or, with --model, the model's script.", show_default=False)
    ] = None,
    model: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder that `regr train` wrote.")] = None,
    allow: AllowOption = None,
    host: Annotated[str, typer.Option(help="Where to listen. The server checks no credentials.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    allow_host: Annotated[Names, typer.Option(metavar="NAME", help="A name that a local proxy passes on.")] = None,
    time_limit: Annotated[float | None, typer.Option(help="Seconds of search for a request. By default, 5.")] = None,
    max_bytes: Annotated[int | None, typer.Option(help="The largest body. By default, 1 MiB.")] = None,
    max_length: Annotated[int | None, typer.Option(help="The longest list in a sample. By default, 10,000.")] = None,
    max_memory: Annotated[int | None, typer.Option(help="Megabytes for a request. By default, 1,024.")] = None,
    max_queue: Annotated[int | None, typer.Option(help="The most requests that may wait. By default, 256.")] = None,
    max_batch: Annotated[int | None, typer.Option(help="The most requests in a batch. By default, 64.")] = None,
    body_seconds: Annotated[float | None, typer.Option(help="The time to send a body. By default, 10.")] = None,
    workers: Annotated[int | None, typer.Option(help="Processes, each on one core. By default, 2.")] = None,
    slow_workers: Annotated[int | None, typer.Option(help="More, for long requests. By default, up to 4.")] = None,
    tuned: Annotated[Path | None, typer.Option(metavar="DIR", help="Apply what `regr tune` learned.")] = None,
    known: KnownFiles = None,
    log_odds: Annotated[bool, typer.Option("--log-odds", help="The scores are log-odds or logits.")] = False,
    softmax: Annotated[Names, typer.Option(metavar="A,B,C", help="Columns of which one holds; '*' for all.")] = None,
    allow_missing: Annotated[bool, typer.Option("--allow-missing", help="An empty score is no opinion.")] = False,
    mapping: Mapping = None,
    keep: Annotated[Names, typer.Option(metavar="COLUMN", help="A column that is no score, to be copied.")] = None,
    base: Annotated[str | None, typer.Option(metavar="IRI", help="What the entities' IRIs start with.")] = None,
    follow: Follow = None,
    imports: Imports = None,
) -> None:
    """Answer predict, decode and why over HTTP, for a model or for an ontology."""
    from regr.serving import ServingLimits, model_app, ontology_app

    chosen_limits = {
        "time_limit": time_limit,
        "max_bytes": max_bytes,
        "max_length": max_length,
        "max_memory": max_memory,
        "max_queue": max_queue,
        "max_batch": max_batch,
        "body_seconds": body_seconds,
        "workers": workers,
        "slow_workers": slow_workers,
    }
    given: dict[str, Any] = {name: value for name, value in chosen_limits.items() if value is not None}
    limits = ServingLimits(**given)

    if model is None and source is not None and source.is_dir():  # a folder can only be a model
        model = source
        source = None
    has_script = source is not None and is_script(source)
    if model is not None:
        if source is not None and not has_script:
            raise InputError(f"A model has its own ontology. Leave out {source}, or name its script, a .py file.")
        if any((tuned, known, log_odds, softmax, allow_missing, mapping, keep, base, follow, imports)):
            raise InputError(
                "A model has its own tuning and says how its data is read. Those options are for ontologies."
            )
        app = model_app(model, source, allow=allow or (), limits=limits, hosts=allow_host or ())
    elif source is None or has_script:
        raise InputError("Name what to serve: an ontology, or a trained model with --model DIR.")
    elif max_length is not None or allow:
        raise InputError("--max-length and --allow are for a model. Leave them out for an ontology.")
    else:
        ontology, imports = with_following(source, imports, follow)
        app = ontology_app(
            ontology,
            tuned=tuned,
            known=known_file(known),
            log_odds=log_odds,
            softmax=[split_at_commas(group) for group in softmax or ()],
            allow_missing=allow_missing,
            mapping=read_meanings(mapping),
            keep=keep or (),
            base=base,
            imports=imports,
            limits=limits,
            hosts=allow_host or (),
        )
    _run(app, host, port)


def _run(app: "ServingApp", host: str, port: int) -> None:
    """Serve until a signal comes."""
    from regr.serving.connections import BoundedConnection
    from regr.web.server import BackgroundServer

    with ExitStack() as running:
        running.enter_context(app)  # in case the port is taken
        server = running.enter_context(BackgroundServer(app, host, port, BoundedConnection))
        running.callback(app.close)  # before the server stops, so that it still sends the last replies
        paths = " and ".join(f"/{name}" for name in app.operations)
        print(f"Serving {paths} at {server.url}", flush=True)
        print(f"{server.url}openapi.json describes them. Ctrl-C stops it.", file=sys.stderr)
        while app.is_ready:
            sleep(_CHECK_SECONDS)
    raise RegrError("The process that starts the workers has ended. Did the machine run out of memory?")
