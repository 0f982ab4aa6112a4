"""Commands for rules with exceptions: learn, infer, revise and check.

Results go to standard output, and notes on how a file was read to standard error. Each command imports the library
itself, so that `regr --help` stays quick.
"""

import json
import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from regr.errors import InputError

if TYPE_CHECKING:
    from regr.rules import Check, RuleBase
    from regr.rules.files import ExampleFile
    from regr.rules.states import State

commands = typer.Typer(help="Rules with exceptions, that people can read and edit.", no_args_is_help=True)

Base = Annotated[Path, typer.Argument(help="A rule base, as `regr rules learn` writes it.", show_default=False)]
Examples = Annotated[
    Path, typer.Argument(help="A table with a header, or lines of symbols that end in the action.", show_default=False)
]
Header = Annotated[bool | None, typer.Option(help="Whether the file starts with names.", show_default=False)]
Prune = Annotated[
    bool | None,
    typer.Option(help="Drop the rules that do not help on held-out rows. On by default, except with --as-published."),
]
Columns = list[str] | None
_ALLOW_NEGATIVE_NUMBERS = {"ignore_unknown_options": True}  # or else -5 would be taken for an option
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
    prune: Prune = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Decides which rows pruning holds out.")] = None,
    header: Header = None,
) -> None:
    """Extract a rule base from examples."""
    from regr.rules import extract
    from regr.rules.files import open_examples
    from regr.storage.files import refuse_overwriting

    if as_published and min_gain:
        raise InputError("--as-published has no test of a rule's gain. Leave out --min-gain.")
    if prune is None:
        prune = not as_published
    if seed is not None and not prune:
        raise InputError("--seed decides which rows pruning holds out, but pruning is off. Leave out --seed.")
    column_count = _column_count(preselect)
    if output:
        refuse_overwriting(output, [file])
        if output.exists() and not overwrite:
            raise InputError(f"{output} exists, and may have been edited. Add --overwrite to replace it.")
    elif overwrite:
        raise InputError("--overwrite replaces the file that --output names. Add that.")
    examples = open_examples(file, header)
    states, actions, title = examples.training_data(target, ignore or (), symbols or ())
    _tell(examples.notes)
    base = extract(
        states,
        actions,
        target=title,
        depth=depth,
        min_gain=None if as_published else min_gain,
        bins=bins,
        cutting=cutting.value,
        preselect=column_count,
        prune=prune,
        seed=seed or 0,
    )
    if base.pruning:
        _tell([f"{base.pruning} To keep every rule, add --no-prune."])
    if output:
        base.save(output)
    else:
        print(base.to_text(), end="")
    _tell([f"{len(base)} rules about {title!r}: {base.check(states, actions).summary}."])


@commands.command(context_settings=_ALLOW_NEGATIVE_NUMBERS)
def infer(
    base: Base,
    state: Annotated[list[str], typer.Argument(help="A file, or one state: values in order, or as name=value.")],
    why: Annotated[bool, typer.Option("--why", help="Also give the rules that fire.")] = False,
    output: Annotated[Path | None, typer.Option(help="Write a table here: CSV, TSV or JSON.")] = None,
    header: Header = None,
) -> None:
    """Infer the action of a state, or of each state in a file."""
    from regr.data.writing import write_rows, write_table
    from regr.rules import RuleBase
    from regr.rules.files import answer_table
    from regr.storage.files import refuse_overwriting

    rules = RuleBase.load(base)
    examples, file = _read_examples(state, rules, len(rules.sensors), header)
    if not file and not examples.is_named and len(state) != len(rules.sensors):
        raise InputError(f"A state has a value for each of {', '.join(rules.sensors)}, but {len(state)} were given.")
    states = examples.states_for(rules)
    _tell(examples.notes)
    if not file and not output:
        _print_conclusions(rules, base, states.rows()[0], why)
        return
    names, rows = answer_table(examples, rules, rules.decide(states), why=why)
    if output:
        refuse_overwriting(output, [base, file])
        write_table(output, names, rows)
    else:
        write_rows(sys.stdout, [names])
        write_rows(sys.stdout, rows)


@commands.command(context_settings=_ALLOW_NEGATIVE_NUMBERS)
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
    examples, _ = _read_examples(example, rules, len(rules.sensors) + 1, header)
    states = examples.states_for(rules)
    actions = examples.actions_for(rules)
    _tell(examples.notes)
    before = set(rules)
    for state, action in zip(states.rows(), actions, strict=True):
        rules.revise(state, action)
    added = [rule for rule in rules if rule not in before]
    removed = before - set(rules)
    if output or added or removed:
        rules.save(output or base)
    for line in sorted(f"- {rule}" for rule in removed):
        print(line)
    for rule in added:
        print(f"+ {rule}")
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
    from regr.rules.files import open_examples

    rules = RuleBase.load(base)
    examples = open_examples(file, header, rules)
    result = rules.check(examples.states_for(rules), examples.actions_for(rules))
    _tell(examples.notes)
    wrong_lines = [examples.block.lines[row] for row in result.wrong.tolist()]
    if as_json:
        _print_check_as_json(result, wrong_lines)
    else:
        _print_check(result, wrong_lines)
    if result.accuracy < at_least:
        raise typer.Exit(1)


def _column_count(preselect: str | None) -> int | Literal["auto"] | None:
    if preselect is None:
        return None
    if preselect == "auto":
        return "auto"
    if not preselect.isdecimal():
        raise InputError(f"--preselect takes a number of columns or auto, not {preselect!r}.")
    return int(preselect)


def _read_examples(
    words: list[str], base: "RuleBase", width: int, header: bool | None
) -> "tuple[ExampleFile, Path | None]":
    """Read a file, or the words themselves as one row of `width` values. Also return the file, if it was one."""
    from regr.rules.files import TABLE_SUFFIXES, examples_from_words, open_examples

    for word in words:
        if word.startswith("--"):
            raise InputError(f"There is no option {word}. If that is a value, write it as name={word}.")
    if len(words) == 1:  # one word is a file, unless it can be a whole row
        path = Path(words[0])
        has_file_suffix = path.suffix.lower() in (*TABLE_SUFFIXES, ".txt", ".gz")
        can_be_row = "=" in words[0] or (width <= 1 and not has_file_suffix)
        if not can_be_row or path.is_file():
            return open_examples(path, header, base), path
    if header is not None:
        raise InputError("--header and --no-header are about a file, but no file was given.")
    return examples_from_words(words, base), None


def _print_conclusions(base: "RuleBase", path: Path, state: "State", why: bool) -> None:
    from regr.rules.symbols import spelled

    fired = base.why(state)
    if not fired:
        raise InputError(f"No rule of {path} holds for this state. Give it a `usually` rule.")
    for conclusion in dict.fromkeys(rule.conclusion for rule in fired):
        print(spelled(conclusion))
        for rule in fired:
            if why and rule.conclusion == conclusion:
                print(f"  {rule}")


def _print_check(result: "Check", wrong_lines: list[int]) -> None:
    print(result)
    if not wrong_lines:
        return
    shown = ", ".join(map(str, wrong_lines[:_WRONG_LINES_SHOWN]))
    if len(wrong_lines) > _WRONG_LINES_SHOWN:
        shown += f" and {len(wrong_lines) - _WRONG_LINES_SHOWN} more"
    print(f"Wrong on line {shown}.")


def _print_check_as_json(result: "Check", wrong_lines: list[int]) -> None:
    actions = []
    for action, (right, total) in result.by_action.items():
        actions.append({"action": action, "right": right, "total": total})
    counts = {
        "right": result.right,
        "total": result.total,
        "ambiguous": result.ambiguous,
        "unanswered": result.unanswered,
        "actions": actions,
        "wrong_lines": wrong_lines,
    }
    print(json.dumps(counts))


def _tell(notes: Iterable[str]) -> None:
    sys.stderr.writelines(f"{note}\n" for note in notes)
