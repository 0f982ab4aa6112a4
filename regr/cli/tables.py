"""Commands on an ontology and a file of scores or of labels. They need no script, and do not load torch."""

import json
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import regr
from regr.cli.ontology import Imports
from regr.errors import InputError, printable

if TYPE_CHECKING:
    from regr.cli.checking import Finding
    from regr.data.matching import Vocabulary
    from regr.program import GoldViolation

commands = typer.Typer()

Names = list[str] | None
Id = Annotated[str | None, typer.Option("--id", help="The column that names each row. By default, 'id'.")]
Sample = Annotated[str | None, typer.Option(help="The column that groups rows into samples. By default, 'sample'.")]
Subject = Annotated[str | None, typer.Option(help="The column with each pair's first row. By default, 'subject'.")]
Object = Annotated[str | None, typer.Option("--object", help="The one with its second row. By default, 'object'.")]
Mapping = Annotated[
    Names, typer.Option("--map", metavar="NAME=CONCEPT", help="What a name in the file means. Or 'p_*=*', for many.")
]


@commands.command()
def decode(
    ontology: Annotated[Path, typer.Argument(help="In any OWL syntax, OBO or Clus ARFF.", show_default=False)],
    scores: Annotated[Path, typer.Argument(help="Probabilities, a column a concept.", show_default=False)],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv, .tsv, .jsonl, .json, .ttl, .jsonld or .nt file.")
    ] = None,
    pairs: Annotated[Path | None, typer.Option(help="Scores of pairs: subject, object, a column a relation.")] = None,
    pairs_output: Annotated[Path | None, typer.Option(help="A table for the labels of the pairs.")] = None,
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
    time_limit: Annotated[float | None, typer.Option(min=0, help="Seconds of search, in all.")] = None,
    imports: Imports = None,
) -> None:
    """Turn any model's scores into the most probable labels that agree with an ontology."""
    from regr.cli.decoding import TableDecoder
    from regr.data.opening import open_table
    from regr.data.scores import Reading, ScoreTable

    _check_outputs(output, pairs_output, [ontology, scores, pairs, *(imports or ())], bool(pairs), bool(base))
    roles = _roles(id_, sample, subject, object_, pairs)
    vocabulary, reading = _vocabulary(ontology, imports, mapping, keep), Reading(log_odds, allow_missing)
    table = ScoreTable(open_table(scores), vocabulary, roles, reading)
    pair_table = ScoreTable(open_table(pairs), vocabulary, roles, reading, pairs=True) if pairs else None
    for group in softmax or ():
        names = [name.strip() for name in group.split(",")]
        is_of_pairs = pair_table and any(
            pair_table.column(name, "", True) >= 0 > table.column(name, "", True) for name in names
        )
        (pair_table if pair_table and is_of_pairs else table).add_softmax(names)
    for own in filter(None, (table, pair_table)):
        own.settle()
    decoder = TableDecoder(table, pair_table, why or (), base, time_limit)
    _note_unused(vocabulary)
    decoder.write(output, pairs_output, [path.name for path in (scores, pairs) if path])
    if why:
        print("\n\n".join(answer for question in decoder.questions for answer in question.answers))
    print(decoder.summary, file=sys.stderr)


@commands.command()
def check(
    ontology: Annotated[
        Path, typer.Argument(help="An ontology, Clus ARFF, or a program's script.", show_default=False)
    ],
    data: Annotated[Path, typer.Argument(help="Gold labels: a table, JSON, .corp or CoNLL.", show_default=False)],
    pairs: Annotated[Path | None, typer.Option(help="A table of pairs: subject, object, and relations.")] = None,
    labels: Annotated[Names, typer.Option(metavar="COLUMN", help="A column that lists labels by name.")] = None,
    partial: Annotated[bool, typer.Option("--partial", help="A label that a row does not list is unknown.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print each violation as a line of JSON.")] = False,
    mapping: Mapping = None,
    ignore: Annotated[Names, typer.Option(metavar="NAME", help="A column or a label that is no concept.")] = None,
    id_: Id = None,
    sample: Sample = None,
    subject: Subject = None,
    object_: Object = None,
    model: Annotated[Path | None, typer.Option(help="For a script whose learners make the labelled rows.")] = None,
    imports: Imports = None,
) -> None:
    """List the gold labels that contradict an ontology, by line and axiom. Exit with status 1 if any do."""
    if ontology.suffix.lower() == ".py":
        if any((pairs, labels, partial, mapping, ignore, id_, sample, subject, object_, imports)):
            raise InputError("A script says how its data is read, so only --json and --model go with it.")
        from regr.program import load_script

        program = load_script(ontology).load(model) if model else load_script(ontology)
        samples = list(program.read(data))
        counts, checked = _print_findings(program.check(samples), as_json), f"{len(samples):,} samples"
    else:
        if model:
            raise InputError("--model goes with a script. An ontology needs none.")
        from regr.cli.checking import TableChecker
        from regr.data.gold import GoldTable, open_gold
        from regr.data.opening import open_table

        roles = _roles(id_, sample, subject, object_, pairs)
        vocabulary, rows = _vocabulary(ontology, imports, mapping, ignore), open_gold(data)
        links, naming = open_table(pairs) if pairs else None, list[str]()
        if isinstance(rows, tuple):
            if any((pairs, labels, id_, sample)):
                raise InputError(
                    f"{data} is a corpus, not a table, so --pairs, --labels, --id and --sample do not apply."
                )
            (rows, links), roles, naming = rows, {role: role for role in roles}, ["labels"]
        table = GoldTable(rows, vocabulary, roles, labels or naming)
        pair_table = GoldTable(links, vocabulary, roles, naming, pairs=True) if links else None
        checker = TableChecker(table, pair_table, complete=not partial)
        counts = _print_findings(checker, as_json)
        checked = f"{checker.rows:,} rows" + (f" and {checker.links:,} pairs" if checker.links else "")
        _note_unused(vocabulary)
    lines = [f"{counts.total():,} violation(s) in {checked}{':' if counts else '.'}"]
    lines += [printable(f"{times:>8,}  {axiom}") for axiom, times in counts.most_common()]
    print(*lines, sep="\n", file=sys.stderr if as_json else sys.stdout)
    raise typer.Exit(1 if counts else 0)


def _print_findings(findings: "Iterable[Finding | GoldViolation]", as_json: bool) -> Counter[str]:
    """Print them, and return how many each axiom has."""
    counts = Counter[str]()
    for found in findings:
        counts[found.axiom] += 1
        if as_json:
            print(json.dumps({"origin": found.origin, "axiom": found.axiom, "facts": found.facts}))
        else:
            facts = f" by {', '.join(found.facts)}" if found.facts else ""
            print(printable(f"{found.origin}: [{found.axiom}] is broken{facts}"))
    return counts


def _check_outputs(
    output: Path | None, pairs_output: Path | None, inputs: list[Path | None], has_pairs: bool, has_base: bool
) -> None:
    from regr.data.files import refuse_overwriting
    from regr.data.rdf import RDF_FORMATS
    from regr.data.writing import JSON_SUFFIXES, SEPARATORS

    tables, is_rdf = (*SEPARATORS, *JSON_SUFFIXES), bool(output and output.suffix.lower() in RDF_FORMATS)
    choices = [("--output", output, None, (*tables, *RDF_FORMATS)), ("--pairs-output", pairs_output, output, tables)]
    for option, path, other, suffixes in choices:
        if path:
            refuse_overwriting(path, [*inputs, other], option)
            if path.suffix.lower() not in (*suffixes, ".txt", ""):
                raise InputError(f"{option} {path} is in no format that can be written: {', '.join(suffixes)}.")
    if pairs_output and not has_pairs:
        raise InputError("--pairs-output is for the labels of pairs. Give their scores with --pairs.")
    if has_pairs and output and not is_rdf and not pairs_output:
        raise InputError("The labels of the pairs need a table of their own. Add --pairs-output, or write RDF.")
    if has_base and not is_rdf:
        raise InputError(f"--base is for RDF. Give an --output that ends in one of {', '.join(RDF_FORMATS)}.")


def _roles(
    id_: str | None, sample: str | None, subject: str | None, object_: str | None, pairs: Path | None
) -> dict[str, str | None]:
    if (subject or object_) and not pairs:
        raise InputError("--subject and --object name columns of a table of pairs. Give it with --pairs.")
    return {"id": id_, "sample": sample, "subject": subject, "object": object_}


def _vocabulary(ontology: Path, imports: list[Path] | None, mapping: Names, set_aside: Names) -> "Vocabulary":
    from regr.data.arff import load_hierarchy
    from regr.data.matching import Vocabulary

    if odd := [entry for entry in mapping or () if not all(entry.rpartition("="))]:
        raise InputError(f"--map takes NAME=CONCEPT, such as Peop=people, not {odd[0]!r}.")
    is_arff = ontology.suffix.lower() == ".arff"
    if is_arff and imports:
        raise InputError(f"{ontology} is ARFF, which imports nothing. Leave out --import.")
    graph = load_hierarchy(ontology) if is_arff else regr.load_ontology(ontology, imports=imports or ())
    meanings = {name: concept for name, _, concept in (entry.rpartition("=") for entry in mapping or ())}
    return Vocabulary(graph, dict.fromkeys(set_aside or (), "") | meanings)


def _note_unused(vocabulary: "Vocabulary") -> None:
    from regr.data.keys import note
    from regr.data.matching import listed

    if vocabulary.unused:
        note(f"The options name {listed(vocabulary.unused)}, which the data does not have.")
