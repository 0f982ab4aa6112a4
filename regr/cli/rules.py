"""Commands for rules with exceptions: learn, infer, revise and check."""

import json
import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from regr.errors import InputError

if TYPE_CHECKING:
    from regr.rules import RuleBase
    from regr.rules.files import ExampleFile

commands = typer.Typer(help="Rules with exceptions, that people can read and edit.", no_args_is_help=True)

Base = Annotated[Path, typer.Argument(help="A rule base, as `regr rules learn` writes it.", show_default=False)]
Examples = Annotated[
    Path, typer.Argument(help="A table with a header, or lines of symbols that end in the action.", show_default=False)
]
Header = Annotated[bool | None, typer.Option(help="Whether the file starts with names.", show_default=False)]
Columns = list[str] | None
_NEGATIVE_NUMBERS = {"ignore_unknown_options": True}
_WRONG_LINES_SHOWN = 10


class Cutting(StrEnum):
    entropy = "entropy"
    kmeans = "kmeans"


@commands.command()
def learn(
    file: Examples,
    output: Annotated[Path | None, typer.Option(help="Write the base here, and do not print it.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")] = False,
    target: Annotated[str | None, typer.Option(help="The column to conclude. By default, the last.")] = None,
    ignore: Annotated[Columns, typer.Option(help="A column to leave out. Repeat it for more.")] = None,
    symbols: Annotated[Columns, typer.Option(help="A column to take as text, cell for cell.")] = None,
    depth: Annotated[int | None, typer.Option(min=0, help="The most conditions in a rule.")] = None,
    min_gain: Annotated[int, typer.Option(min=0, help="How many more rows a rule must repair than it breaks.")] = 0,
    as_published: Annotated[bool, typer.Option("--as-published", help="Keep rules whatever they break.")] = False,
    bins: Annotated[int, typer.Option(min=2, help="The most intervals for a column of measurements.")] = 8,
    cutting: Annotated[Cutting, typer.Option(help="How those intervals are found.")] = Cutting.entropy,
    preselect: Annotated[str | None, typer.Option(help="Use only so many columns, the most relevant, or auto.")] = None,
    header: Header = None,
) -> None:
    """Extract a rule base from examples."""
    from regr.data.files import refuse_overwriting
    from regr.rules import extract
    from regr.rules.files import ExampleFile

    if as_published and min_gain:
        raise InputError("--as-published has no test of a rule's gain. Leave out --min-gain.")
    if preselect not in (None, "auto") and not str(preselect).isdecimal():
        raise InputError(f"--preselect takes a number of columns or auto, not {preselect!r}.")
    if output:
        refuse_overwriting(output, [file])
        if output.exists() and not overwrite:
            raise InputError(f"{output} exists, and may have been edited. Add --overwrite to replace it.")
    elif overwrite:
        raise InputError("--overwrite replaces the file that --output names. Add that.")
    examples = ExampleFile.open(file, header)
    states, actions, title = examples.lesson(target, ignore or (), symbols or ())
    _tell(examples.notes)
    base = extract(
        states,
        actions,
        target=title,
        depth=depth,
        min_gain=None if as_published else min_gain,
        bins=bins,
        cutting=cutting.value,
        preselect=None if preselect is None else "auto" if preselect == "auto" else int(preselect),
    )
    if output:
        base.save(output)
    else:
        print(base.to_text(), end="")
    _tell([f"{len(base)} rules about {title!r}: {str(base.check(states, actions)).splitlines()[0]}."])


@commands.command(context_settings=_NEGATIVE_NUMBERS)
def infer(
    base: Base,
    state: Annotated[list[str], typer.Argument(help="A file, or one state: values in order, or as name=value.")],
    why: Annotated[bool, typer.Option("--why", help="Also give the rules that fire.")] = False,
    output: Annotated[Path | None, typer.Option(help="Write a table here: CSV, TSV or JSON.")] = None,
    header: Header = None,
) -> None:
    """Infer the action of a state, or of each state in a file."""
    from regr.data.files import refuse_overwriting
    from regr.data.writing import write_rows, write_table
    from regr.rules import RuleBase
    from regr.rules.symbols import spelled

    rules = RuleBase.load(base)
    examples, file = _examples(state, rules, len(rules.sensors), header)
    if not file and not examples.is_named and len(state) != len(rules.sensors):
        raise InputError(f"A state has a value for each of {', '.join(rules.sensors)}, but {len(state)} were given.")
    states = examples.states_for(rules)
    _tell(examples.notes)
    if not file and not output:
        fired = rules.why(states.rows()[0])
        if not fired:
            raise InputError(f"No rule of {base} holds for this state. Give it a `usually` rule.")
        for conclusion in dict.fromkeys(rule.conclusion for rule in fired):
            print(spelled(conclusion))
            sys.stdout.writelines(f"  {rule}\n" for rule in fired if why and rule.conclusion == conclusion)
        return
    names, rows = examples.answered(rules, rules.decide(states), why=why)
    if output:
        refuse_overwriting(output, [base, file])
        write_table(output, names, rows)
    else:
        write_rows(sys.stdout, [names])
        write_rows(sys.stdout, rows)


@commands.command(context_settings=_NEGATIVE_NUMBERS)
def revise(
    base: Base,
    example: Annotated[list[str], typer.Argument(help="A file, or one state and then its action.")],
    output: Annotated[Path | None, typer.Option(help="Write to this new file. By default, the base changes.")] = None,
    header: Header = None,
) -> None:
    """Change a base, so that it gives these states these actions. A later example overrules an earlier one."""
    from regr.rules import RuleBase

    rules = RuleBase.load(base)
    if output and output.exists() and not output.samefile(base):
        raise InputError(f"{output} exists. Name a new file.")
    examples, _ = _examples(example, rules, len(rules.sensors) + 1, header)
    states, actions = examples.states_for(rules), examples.actions_for(rules)
    _tell(examples.notes)
    before = set(rules)
    for state, action in zip(states.rows(), actions, strict=True):
        rules.revise(state, action)
    added, removed = [rule for rule in rules if rule not in before], before - set(rules)
    if output or added or removed:
        rules.save(output or base)
    sys.stdout.writelines([*sorted(f"- {rule}\n" for rule in removed), *(f"+ {rule}\n" for rule in added)])
    _tell([f"Added {len(added)} and removed {len(removed)} rules. The base has {len(rules)}."])


@commands.command()
def check(
    base: Base,
    file: Examples,
    at_least: Annotated[float, typer.Option(min=0, max=1, help="Fail if a smaller share is right.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the counts as JSON.")] = False,
    header: Header = None,
) -> None:
    """Count the examples that a base gets right, in all and for each action."""
    from regr.rules import RuleBase
    from regr.rules.files import ExampleFile

    rules = RuleBase.load(base)
    examples = ExampleFile.open(file, header, rules)
    result = rules.check(examples.states_for(rules), examples.actions_for(rules))
    _tell(examples.notes)
    lines = [examples.block.lines[row] for row in result.wrong.tolist()]
    if as_json:
        counts = {name: getattr(result, name) for name in ("right", "total", "ambiguous", "unanswered")}
        actions = [
            {"action": each, "right": right, "total": total} for each, (right, total) in result.by_action.items()
        ]
        print(json.dumps(counts | {"actions": actions, "wrong_lines": lines}))
    else:
        print(result)
        if lines:
            more = f" and {len(lines) - _WRONG_LINES_SHOWN} more" * (len(lines) > _WRONG_LINES_SHOWN)
            print(f"Wrong on line {', '.join(map(str, lines[:_WRONG_LINES_SHOWN]))}{more}.")
    if result.accuracy < at_least:
        raise typer.Exit(1)


def _examples(words: list[str], base: "RuleBase", width: int, header: bool | None) -> "tuple[ExampleFile, Path | None]":
    """Read a file, or the words themselves as one row. One word is a file, unless it can be a whole row."""
    from regr.rules.files import TABLES, ExampleFile

    if option := next((word for word in words if word.startswith("--")), None):
        raise InputError(f"There is no option {option}. If that is a value, write it as name={option}.")
    path = Path(words[0])
    looks_like_file = "=" not in words[0] and (width > 1 or path.suffix.lower() in (*TABLES, ".txt"))
    if len(words) == 1 and (looks_like_file or path.is_file()):
        return ExampleFile.open(path, header, base), path
    if header is not None:
        raise InputError("--header and --no-header are about a file, but no file was given.")
    return ExampleFile.of_words(words, base), None


def _tell(notes: Iterable[str]) -> None:
    sys.stderr.writelines(f"{note}\n" for note in notes)
