"""Commands on an ontology and a file of scores or of labels. They need no script, and do not load torch."""

import json
import sys
from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from regr.cli.facts import (
    AreFacts,
    FactFiles,
    FactLogOdds,
    KnownFiles,
    are_facts,
    check_fact_files,
    chosen_titles,
    decode_fact_files,
    known_file,
    refuse_for_facts,
    write_fact_probabilities,
)
from regr.cli.models import AllowOption, is_script, open_program
from regr.cli.ontology import Follow, Imports, with_following
from regr.cli.progress import CheckProgress, SearchProgress
from regr.errors import InputError, printable

if TYPE_CHECKING:
    from regr.facts import FactViolation
    from regr.program import GoldViolation
    from regr.tables import Finding

commands = typer.Typer()

Names = list[str] | None
Id = Annotated[str | None, typer.Option("--id", help="The column that names each row. By default, 'id'.")]
Sample = Annotated[str | None, typer.Option(help="The column that groups rows into samples. By default, 'sample'.")]
Subject = Annotated[str | None, typer.Option(help="The column with each pair's first row. By default, 'subject'.")]
Object = Annotated[str | None, typer.Option("--object", help="The one with its second row. By default, 'object'.")]
Mapping = Annotated[
    Names, typer.Option("--map", metavar="NAME=CONCEPT", help="What a name in the file means. Or 'p_*=*', for many.")
]


class KindName(StrEnum):
    estimate = "estimate"
    evidence = "evidence"


@commands.command()
def decode(
    ontology: Annotated[Path, typer.Argument(help="In any OWL syntax, OBO or Clus ARFF.", show_default=False)],
    scores: Annotated[
        Path | None, typer.Argument(help="Facts with confidences, or a column for each concept.", show_default=False)
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv, .tsv, .parquet, .jsonl, .json, .ttl, .jsonld or .nt file."),
    ] = None,
    tuned: Annotated[Path | None, typer.Option(metavar="DIR", help="Apply what `regr tune` learned.")] = None,
    known: KnownFiles = None,
    facts: AreFacts = False,
    pairs: Annotated[Path | None, typer.Option(help="Scores of pairs: subject, object, a column a relation.")] = None,
    pairs_output: Annotated[Path | None, typer.Option(help="A table for the labels of the pairs.")] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Write the nearest coherent probabilities, in place of labels.")
    ] = False,
    kind: Annotated[
        KindName | None, typer.Option(help="Scores trained through the constraints are evidence, and get marginals.")
    ] = None,
    follow: Follow = None,
    log_odds: Annotated[bool, typer.Option("--log-odds", help="The scores are log-odds or logits.")] = False,
    softmax: Annotated[Names, typer.Option(metavar="A,B,C", help="Columns of which one holds; '*' for all.")] = None,
    allow_missing: Annotated[bool, typer.Option("--allow-missing", help="An empty score is no opinion.")] = False,
    why: Annotated[Names, typer.Option(metavar="ATOM", help="Explain a label: 'dog(7)' or 'owns(3, 7)'.")] = None,
    mapping: Mapping = None,
    keep: Annotated[Names, typer.Option(metavar="COLUMN", help="A column that is no score, to be copied.")] = None,
    id_: Id = None,
    sample: Sample = None,
    subject: Subject = None,
    object_: Object = None,
    base: Annotated[str | None, typer.Option(metavar="IRI", help="What the rows' IRIs start with, in RDF.")] = None,
    time_limit: Annotated[float | None, typer.Option(min=0, help="Seconds of search, and as many for --why.")] = None,
    imports: Imports = None,
) -> None:
    """Turn any model's facts or scores into the most probable ones that agree with an ontology."""
    titles = chosen_titles(sample=sample, subject=subject, object=object_)
    source, imports = with_following(ontology, imports, follow)
    if scores is None or facts or known or (not pairs and are_facts(scores, titles)):
        refuse_for_facts(
            pairs=pairs, pairs_output=pairs_output, softmax=softmax, allow_missing=allow_missing, why=why, keep=keep
        )
        refuse_for_facts(id=id_)
        if kind is KindName.evidence or (kind and not probabilities):
            raise InputError("The confidences of facts are read as estimates, for --probabilities. Leave out --kind.")
        files = FactFiles(
            source, scores, known_file(known), log_odds, read_meanings(mapping), titles, base, imports or ()
        )
        if not probabilities:
            decode_fact_files(files, output, time_limit, tuned)
        elif tuned:
            raise InputError("With --tuned, the column `tuned` has each fact's probability. Leave out --probabilities.")
        elif time_limit is None:
            write_fact_probabilities(files, output)
        else:
            raise InputError("The nearest probabilities need no search. Leave out --time-limit.")
        return
    from regr.tables import KeyColumns, decode_table

    prints_labels = output is None and not why
    decoded = decode_table(
        source,
        scores,
        sys.stdout if prints_labels else output,
        pairs=pairs,
        pairs_output=pairs_output,
        tuned=tuned,
        probabilities=probabilities,
        kind=kind.value if kind else None,
        log_odds=log_odds,
        softmax=[split_at_commas(group) for group in softmax or ()],
        allow_missing=allow_missing,
        why=why or (),
        mapping=read_meanings(mapping),
        keep=keep or (),
        columns=KeyColumns(id_, sample, subject, object_),
        base=base,
        time_limit=time_limit,
        progress=SearchProgress(),
        imports=imports or (),
    )
    if why:
        print(*decoded.explanations, sep="\n\n")
    print(decoded, file=sys.stderr)


@commands.command()
def check(
    ontology: Annotated[
        Path,
        typer.Argument(help="An ontology, Clus ARFF, or a script. Leave it out with --model.", show_default=False),
    ],
    data: Annotated[
        Path | None, typer.Argument(help="Facts, or gold labels: a table, JSON, .corp or CoNLL.", show_default=False)
    ] = None,
    known: KnownFiles = None,
    facts: AreFacts = False,
    pairs: Annotated[Path | None, typer.Option(help="A table of pairs: subject, object, and relations.")] = None,
    labels: Annotated[Names, typer.Option(metavar="COLUMN", help="A column that lists labels by name.")] = None,
    partial: Annotated[bool, typer.Option("--partial", help="A label that a row does not list is unknown.")] = False,
    log_odds: FactLogOdds = False,
    follow: Follow = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each violation as a line of JSON.")] = False,
    mapping: Mapping = None,
    ignore: Annotated[Names, typer.Option(metavar="NAME", help="A column or a label that is no concept.")] = None,
    id_: Id = None,
    sample: Sample = None,
    subject: Subject = None,
    object_: Object = None,
    model: Annotated[Path | None, typer.Option(help="The folder that `regr train` wrote.")] = None,
    allow: AllowOption = None,
    time_limit: Annotated[float | None, typer.Option(min=0, help="Seconds of search, in all.")] = None,
    imports: Imports = None,
) -> None:
    """List the facts or labels that contradict an ontology, by line and axiom. Exit with status 1 if any do."""
    printer = _ViolationPrinter(as_json)
    titles = chosen_titles(sample=sample, subject=subject, object=object_)
    script = ontology if is_script(ontology) else None
    is_model_alone = model is not None and data is None and script is None
    if is_model_alone:
        data = ontology  # the only file that was named
    if data is None:
        raise InputError(f"Name the data to check after {ontology}.")
    if allow and not model:
        raise InputError("--allow goes with --model.")
    if script or is_model_alone:
        if any((facts, known, log_odds, pairs, labels, partial, mapping, ignore, id_, titles, follow, imports)):
            raise InputError("A script or a model says how its data is read. Leave out the options about the file.")
        program = open_program(script, model, allow)
        samples = list(program.read(data))
        for violation in program.check(samples, time_limit=time_limit):
            printer.show(violation)
        printer.summarise(f"{len(samples):,} samples")
    elif model:
        raise InputError("--model goes with a script, or with the data alone. An ontology needs none.")
    elif facts or known or log_odds or (not pairs and not labels and are_facts(data, titles)):
        refuse_for_facts(pairs=pairs, labels=labels, partial=partial, ignore=ignore, id=id_)
        source, imports = with_following(ontology, imports, follow)
        files = FactFiles(
            source, data, known_file(known), log_odds, read_meanings(mapping), titles, None, imports or ()
        )
        count, conflicts = check_fact_files(files, time_limit)
        for conflict in conflicts:
            printer.show_conflict(conflict)
        printer.summarise(f"{count:,} facts")
    else:
        from regr.tables import KeyColumns, check_table

        source, imports = with_following(ontology, imports, follow)
        checked = check_table(
            source,
            data,
            pairs=pairs,
            labels=labels or (),
            partial=partial,
            mapping=read_meanings(mapping),
            ignore=ignore or (),
            columns=KeyColumns(id_, sample, subject, object_),
            time_limit=time_limit,
            progress=CheckProgress(),
            on_finding=printer.show,
            imports=imports or (),
        )
        of_pairs = f" and {checked.pairs:,} pairs" if checked.pairs else ""
        printer.summarise(f"{checked.rows:,} rows{of_pairs}")
    raise typer.Exit(1 if printer.counts else 0)


class _ViolationPrinter:
    """Prints each violation as text or as a line of JSON, and at the end how many each axiom has."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self.counts = Counter[str]()

    def show(self, violation: "Finding | GoldViolation") -> None:
        self.counts[violation.axiom] += 1
        facts = list(map(str, violation.facts))
        if self._as_json:
            print(json.dumps({"origin": violation.origin, "axiom": violation.axiom, "facts": facts}))
        else:
            culprits = f" by {', '.join(facts)}" if facts else ""
            print(printable(f"{violation.origin}: [{violation.axiom}] is broken{culprits}"))

    def show_conflict(self, conflict: "FactViolation") -> None:
        self.counts[conflict.axiom] += 1
        if self._as_json:
            facts = list(map(str, conflict.facts))
            record = {"origin": conflict.origin, "axiom": conflict.axiom, "facts": facts, "through": conflict.through}
            print(json.dumps(record))
        else:
            print(printable(str(conflict)))

    def summarise(self, checked: str) -> None:
        stream = sys.stderr if self._as_json else sys.stdout
        ending = ":" if self.counts else "."
        print(f"{self.counts.total():,} violation(s) in {checked}{ending}", file=stream)
        for axiom, times in self.counts.most_common():
            print(printable(f"{times:>8,}  {axiom}"), file=stream)


def split_at_commas(names: str) -> list[str]:
    """Read an option such as `--softmax A,B,C`."""
    return [name.strip() for name in names.split(",")]


def read_meanings(mapping: Names) -> dict[str, str]:
    """Read the options such as `--map Peop=people`."""
    meanings = {}
    for entry in mapping or ():
        name, _, concept = entry.rpartition("=")
        if not name or not concept:
            raise InputError(f"--map takes NAME=CONCEPT, such as Peop=people, not {entry!r}.")
        meanings[name] = concept
    return meanings
