"""The command that writes the HTML report."""

from pathlib import Path
from typing import Annotated

import typer

from regr.cli.facts import FactFiles, FactLogOdds, KnownFiles, chosen_titles, decoded_facts, known_file
from regr.cli.learning import TimeLimitOption
from regr.cli.models import AllowOption, is_script, load_guarding_output
from regr.cli.ontology import Follow, Imports, followed_relations, with_following
from regr.cli.tables import Mapping, Object, Sample, Subject, read_meanings
from regr.errors import InputError
from regr.storage.files import refuse_overwriting

commands = typer.Typer()


@commands.command()
def report(
    source: Annotated[
        Path | None,
        typer.Argument(help="A program's script, or an ontology. Leave it out with --model.", show_default=False),
    ] = None,
    file: Annotated[Path | None, typer.Argument(help="A program's data, or facts.", show_default=False)] = None,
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
    allow: AllowOption = None,
) -> None:
    """Write one HTML file with the graph, the learning curves, the scores, and the reasons for each label or fact."""
    if model and file is None and source and not is_script(source):  # the only file that was named is the data
        file = source
        source = None
    subject_of_report = source or model
    if subject_of_report is None:
        raise InputError("Name a script, an ontology, or a model's folder after --model.")
    title = title or subject_of_report.absolute().name
    if allow and not model:
        raise InputError("--allow goes with --model.")
    if time_limit is not None and not (file or known):
        raise InputError("--time-limit bounds the decoding of data. Name a data file, or leave it out.")
    import regr

    ontology_file = None if source is None or is_script(source) else source
    has_facts = ontology_file and (file or known)
    titles = chosen_titles(sample=sample, subject=subject, object=object_)
    if (tuned or known or log_odds or mapping or titles or base) and not has_facts:
        options = "--tuned, --known, --log-odds, --map, --sample, --subject, --object and --base"
        raise InputError(f"{options} go with an ontology and a file of facts.")
    if (imports or follow) and not ontology_file:
        raise InputError(f"{'--import' if imports else '--follow'} goes with an ontology. A program has its own.")
    if model and ontology_file:
        raise InputError(f"--model goes with a script or with the data alone, and {source} is no .py file.")
    if ontology_file and has_facts:
        ontology, imports = with_following(ontology_file, imports, follow)
        files = FactFiles(ontology, file, known_file(known), log_odds, read_meanings(mapping), titles, base, imports)
        decoded = decoded_facts(files, output, time_limit, tuned)
        regr.write_report(decoded, output=output, title=title)
        print(f"Wrote {output}.")
        return

    drawn: regr.Graph | regr.Program
    if ontology_file is None:
        drawn = load_guarding_output(source, model, file, output, allow)
        if file and not drawn.model.started:
            raise InputError(f"A report on {file} needs a trained model. Add --model with the folder of `regr train`.")
    else:
        refuse_overwriting(output, [ontology_file])
        drawn = regr.load_ontology(ontology_file, imports=imports or (), follow=followed_relations(follow))
        refuse_overwriting(output)  # now that its imports are known
    regr.write_report(drawn, file, output=output, title=title, explain_for=explain_for, time_limit=time_limit)
    print(f"Wrote {output}.")
