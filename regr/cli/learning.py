"""Commands that drive a script: train, evaluate and predict. Each imports torch only when it runs."""

from __future__ import annotations

import json
import random
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated, Any

import typer

from regr.cli.models import AllowOption, ModelOption, load_guarding_output, open_program, script_and_data
from regr.errors import InputError

if TYPE_CHECKING:
    from regr.program import Prediction, Program
    from regr.program.training.processes import ProcessGroup

commands = typer.Typer()

SampleList = list[Mapping[str, Any]]
ScriptArgument = Annotated[Path, typer.Argument(help="A Python file that makes a regr.Program.", show_default=False)]
DataArguments = Annotated[
    list[Path],
    typer.Argument(
        metavar="[SCRIPT] FILE",
        help="The data. Put the model's script before it if that has functions or modules of its own.",
        show_default=False,
    ),
]
ShowOption = Annotated[
    int, typer.Option(min=0, help="Also print this many samples, first those that inference changed.")
]
TimeLimitOption = Annotated[float | None, typer.Option(min=0, help="Seconds of decoding for each batch.")]


@commands.command()
def train(
    script: ScriptArgument,
    train: Annotated[Path, typer.Option(help="The training data.", show_default=False)],
    out: Annotated[Path, typer.Option(help="The folder for the model and its checkpoint.", show_default=False)],
    dev: Annotated[Path | None, typer.Option(help="Data for early stopping and for the final table.")] = None,
    hold_out: Annotated[float | None, typer.Option(help="Take this share of the training data as dev data.")] = None,
    unlabelled: Annotated[Path | None, typer.Option(help="More data, whose labels are not read.")] = None,
    objective: Annotated[str | None, typer.Option(help="independent, likelihood, constraints or margin.")] = None,
    epochs: Annotated[int | None, typer.Option(help="In place of the script's.")] = None,
    batch_size: Annotated[int | None, typer.Option(help="In place of the script's.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="In place of the script's.")] = None,
    patience: Annotated[int | None, typer.Option(help="In place of the script's.")] = None,
    measure: Annotated[
        str | None, typer.Option(help="What chooses the epoch: f1, entity_f1, relation_f1, macro_f1 or loss.")
    ] = None,
    f1_of: Annotated[
        list[str] | None, typer.Option(help="Choose the epoch by the F1 of this concept. Repeat it for several.")
    ] = None,
    schedule: Annotated[
        str | None, typer.Option(help="Of the learning rate: linear, cosine, constant or plateau.")
    ] = None,
    dev_time_limit: Annotated[float | None, typer.Option(help="Seconds of decoding for each dev batch.")] = None,
    tune: Annotated[bool | None, typer.Option(help="Whether to tune the scores on the dev data.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="In place of the script's.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the checkpoint in the folder.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the model in the folder.")] = False,
    show: ShowOption = 0,
) -> None:
    """Train the program that a script declares."""
    has_dev_data = dev is not None or hold_out is not None
    if dev and hold_out is not None:
        raise InputError("--dev and --hold-out both give the dev data. Keep one.")
    if show and not has_dev_data:
        raise InputError("--show prints samples of the dev data. Add --dev or --hold-out.")
    if dev_time_limit is not None and not has_dev_data:
        raise InputError("--dev-time-limit is for decoding the dev data. Add --dev or --hold-out.")
    if measure is not None and f1_of:
        raise InputError("--measure and --f1-of both say what chooses the epoch. Keep one.")
    if (measure is not None or f1_of) and not has_dev_data:
        raise InputError("--measure and --f1-of are taken on the dev data. Add --dev or --hold-out.")
    if tune and not has_dev_data:
        raise InputError("--tune learns from the dev data. Add --dev or --hold-out.")
    from regr.program import load_script
    from regr.program.training.processes import ProcessGroup

    program = load_script(script, seed or 0)
    options = {
        "objective": objective,
        "epochs": epochs,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "patience": patience,
        "measure": f1_of or measure,
        "schedule": schedule,
        "dev_time_limit": dev_time_limit,
        "tune": tune,
        "seed": seed,
    }
    given = {name: value for name, value in options.items() if value is not None}
    program.settings = program.settings.changed(given)

    training_data: Path | SampleList = train
    dev_data: Path | SampleList | None = dev
    if hold_out is not None:
        training_data, dev_data = _split(list(program.read(train)), hold_out)
    program.fit(training_data, dev_data, unlabelled=unlabelled, out=out, resume=resume, overwrite=overwrite)

    if not ProcessGroup.launched().leads:
        return
    if dev_data:
        _print_final_table(program, dev_data, show)
    print(f"The model is in {out}.")


@commands.command()
def evaluate(
    files: DataArguments,
    model: ModelOption,
    as_json: Annotated[bool, typer.Option("--json", help="Print the counts and scores as JSON.")] = False,
    time_limit: TimeLimitOption = None,
    show: ShowOption = 0,
    allow: AllowOption = None,
) -> None:
    """Print precision, recall, F1 and violations, without inference and with it."""
    if as_json and show:
        raise InputError("--json prints the scores alone. Leave out --show.")
    script, file = script_and_data(files)
    program = open_program(script, model, allow)
    if as_json:
        print(json.dumps(program.evaluate(file, time_limit=time_limit).as_dict(), indent=1))
    else:
        _print_evaluation(program, file, show, time_limit)


@commands.command()
def predict(
    files: DataArguments,
    model: ModelOption,
    output: Annotated[Path | None, typer.Option(help="A .jsonl, .json, .csv, .parquet, .ttl or .jsonld file.")] = None,
    inference: Annotated[bool, typer.Option(help="Without it, the learners' answers may break constraints.")] = True,
    time_limit: TimeLimitOption = None,
    why: Annotated[bool, typer.Option("--why", help="Print why inference made each of its changes.")] = False,
    base: Annotated[str | None, typer.Option(help="What the individuals' IRIs start with, in RDF.")] = None,
    shard: Annotated[str | None, typer.Option(help="Such as 2/4: predict the second quarter of the file.")] = None,
    allow: AllowOption = None,
) -> None:
    """Predict labels that satisfy the constraints. The data needs no gold labels."""
    if why and not inference:
        raise InputError("--why explains what inference changed. Leave out --no-inference.")
    if time_limit is not None and not inference:
        raise InputError("--time-limit bounds inference. Leave out --no-inference.")
    if base and not output:
        raise InputError("--base is for the RDF that --output writes. Add --output.")
    if output and output.is_dir():
        raise InputError(f"--output names a file, and {output} is a folder.")
    script, file = script_and_data(files)
    from regr.program.progress import with_bar

    processes = _processes(shard)
    if output:
        output = _shard_file(output, processes)
    program = load_guarding_output(script, model, file, output, allow)
    samples = list(program.read(file))
    own = processes.shard(len(samples), program.settings.batch_size)
    samples = samples[own.start : own.stop]
    predictions = _warning_of_time_outs(program.stream(samples, inference=inference, time_limit=time_limit))
    if output is None:
        _print_predictions(predictions, why=why)
        return

    watched = with_bar(predictions, "predicting", len(samples), program.settings)
    if why:
        watched = list(watched)  # they are needed again after the file is written
    used = [path.name for path in (file, script, model) if path]
    program.write(output, watched, base=base, used=used, first=own.start)
    if why:
        _print_predictions((prediction for prediction in watched if prediction.changes), why=True)
    print(f"Wrote {len(samples)} samples to {output}.")


def _processes(shard: str | None) -> ProcessGroup:
    """Return which part of the file this process predicts: as --shard says, or as a launcher does."""
    from regr.program.training.processes import ProcessGroup

    launched = ProcessGroup.launched()
    if shard is None:
        return launched
    if launched.size > 1:
        raise InputError("The launcher gives each process its shard. Leave out --shard.")
    part, _, parts = shard.partition("/")
    if not (part.isdecimal() and parts.isdecimal() and 1 <= int(part) <= int(parts)):
        raise InputError(f"--shard is a part and the number of parts, from 1/4 to 4/4 for example, not {shard!r}.")
    return ProcessGroup(rank=int(part) - 1, size=int(parts))


def _shard_file(output: Path, processes: ProcessGroup) -> Path:
    """Return such as out.02-of-16.jsonl, padded so that the names sort in the order of the samples."""
    if processes.size == 1:
        return output
    parts = str(processes.size)
    part = str(processes.rank + 1).zfill(len(parts))
    return output.with_suffix(f".{part}-of-{parts}{output.suffix}")


def _split(samples: SampleList, share: float) -> tuple[SampleList, SampleList]:
    """Return the training samples and the dev samples."""
    dev_size = round(len(samples) * share) if 0 < share < 1 else 0
    if not 0 < dev_size < len(samples):
        raise InputError(f"--hold-out {share} of {len(samples)} samples leaves no dev data or no training data.")
    held_out = set(random.Random(0).sample(range(len(samples)), dev_size))  # the same for every --seed
    training = [sample for number, sample in enumerate(samples) if number not in held_out]
    dev = [sample for number, sample in enumerate(samples) if number in held_out]
    return training, dev


def _warning_of_time_outs(predictions: Iterable[Prediction]) -> Iterator[Prediction]:
    """Pass the predictions on, and at their end say how many of them the time limit cut short."""
    total = 0
    cut_short = 0
    for prediction in predictions:
        total += 1
        if prediction.status == "feasible":
            cut_short += 1
        yield prediction
    if cut_short:
        warnings.warn(
            f'Time ran out for {cut_short} of {total} samples, which are marked "feasible": their labels are '
            "consistent, but may not be the best. Raise --time-limit to search further.",
            stacklevel=1,
        )


def _print_final_table(program: Program, dev_data: Path | SampleList, show: int) -> None:
    """The model is saved by now, so running out of time here is no failure of the training."""
    from regr.inference.errors import TimeLimitError

    try:
        _print_evaluation(program, dev_data, show, program.settings.dev_time_limit)
    except TimeLimitError:
        warnings.warn("The dev data was not decoded in time. `regr evaluate` gives its table.", stacklevel=1)


def _print_evaluation(program: Program, data: Path | SampleList, show: int, time_limit: float | None) -> None:
    print(program.evaluate(data, time_limit=time_limit), end="\n\n")
    if not show:
        return
    changed: list[Prediction] = []
    unchanged: list[Prediction] = []
    for prediction in program.stream(data, time_limit=time_limit):
        if prediction.changes:
            changed.append(prediction)
        elif len(unchanged) < show:
            unchanged.append(prediction)
        if len(changed) == show:
            break
    _print_predictions([*changed, *unchanged][:show])


def _print_predictions(predictions: Iterable[Prediction], *, why: bool = False) -> None:
    for prediction in predictions:
        print(prediction, end="\n\n")
        if why:
            for fact in prediction.changes:
                print(indent(str(prediction.why(fact)), "  "), end="\n\n")
