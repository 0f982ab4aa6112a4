"""The command that writes the HTML report."""

from pathlib import Path
from typing import Annotated

import typer

from regr.cli.facts import FactFiles, FactLogOdds, KnownFiles, chosen_titles, decoded_facts, known_file
from regr.cli.learning import TimeLimitOption, load_guarding_output
from regr.cli.ontology import Follow, Imports, followed_relations, with_following
from regr.cli.tables import Mapping, Object, Sample, Subject, read_meanings
from regr.errors import InputError
from regr.storage.files import refuse_overwriting

commands = typer.Typer()


@commands.command()
def report(
    source: Annotated[
        Path, typer.Argument(help="A Python file that makes a regr.Program, or an ontology.", show_default=False)
    ],
    file: Annotated[Path | None, typer.Argument(help="A script's data, or facts.", show_default=False)] = None,
    model: Annotated[Path | None, typer.Option(help="The folder that `regr train` wrote.", show_default=False)] = None,
    output: Annotated[Path, typer.Option(help="The HTML file.")] = Path("report.html"),
    title: Annotated[str | None, typer.Option(help="In place of the name of the script or the ontology.")] = None,
    explain_for: Annotated[
        float, typer.Option(min=0, help="Seconds after which only what inference changed is explained.")
    ] = 30,
    time_limit: TimeLimitOption = None,
    tuned: Annotated[Path | None, typer.Option(metavar="DIR", help="Apply what `regr tune` learned.")] = None,
    known: KnownFiles = None,
    log_odds: FactLogOdds = False,
    mapping: Mapping = None,
    sample: Sample = None,
    subject: Subject = None,
    object_: Object = None,
    base: Annotated[str | None, typer.Option(metavar="IRI", help="What a plain name is put after.")] = None,
    follow: Follow = None,
    imports: Imports = None,
) -> None:
    """Write one HTML file with the graph, the learning curves, the scores, and the reasons for each label or fact."""
    if time_limit is not None and not (file or known):
        raise InputError("--time-limit bounds the decoding of data. Name a data file, or leave it out.")
    import regr

    is_script = source.suffix.lower() == ".py"
    has_facts = not is_script and (file or known)
    titles = chosen_titles(sample=sample, subject=subject, object=object_)
    if (tuned or known or log_odds or mapping or titles or base) and not has_facts:
        options = "--tuned, --known, --log-odds, --map, --sample, --subject, --object and --base"
        raise InputError(f"{options} go with an ontology and a file of facts.")
    if (imports or follow) and is_script:
        raise InputError(f"{'--import' if imports else '--follow'} goes with an ontology. A script loads its own.")
    if model and not is_script:
        raise InputError(f"--model goes with a script, and {source} is no .py file.")
    if has_facts:
        ontology, imports = with_following(source, imports, follow)
        files = FactFiles(ontology, file, known_file(known), log_odds, read_meanings(mapping), titles, base, imports)
        decoded = decoded_facts(files, output, time_limit, tuned)
        regr.write_report(decoded, output=output, title=title or source.name)
        print(f"Wrote {output}.")
        return

    drawn: regr.Graph | regr.Program
    if is_script:
        drawn = load_guarding_output(source, model, file, output)
        if file and not drawn.model.started:
            raise InputError(f"A report on {file} needs a trained model. Add --model with the folder of `regr train`.")
    else:
        refuse_overwriting(output, [source])
        drawn = regr.load_ontology(source, imports=imports or (), follow=followed_relations(follow))
        refuse_overwriting(output)  # now that its imports are known
    title = title or source.name
    regr.write_report(drawn, file, output=output, title=title, explain_for=explain_for, time_limit=time_limit)
    print(f"Wrote {output}.")
