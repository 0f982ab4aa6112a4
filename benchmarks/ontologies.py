"""Time loading and compiling ontologies, and count verdicts on the W3C test cases.

    python benchmarks/ontologies.py files FILE ...
    python benchmarks/ontologies.py rivals [FILE ...]
    python benchmarks/ontologies.py growth [--kind taxonomy|el|dl] [--sizes 12500 25000 50000]
    python benchmarks/ontologies.py conformance FOLDER

Each timing runs in a fresh process, after its imports, and is the median of --repeats runs. "compile" is making a
Decoder over every class and relation, with all its reasoning. "ten" is the same for ten classes.
`rivals` races rdflib's parser, and owlready2 with HermiT, on RDF/XML files: by default on a generated one.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import time
import warnings
from collections import Counter
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import regr
from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.logic.ontology import Taxonomy
from regr.owl import save_ontology
from regr.owl.syntaxes import read_file


def measure(file):
    """Print the seconds of each step, and the peak megabytes of this process and of its reasoner together."""
    load, decoder = regr.load_ontology, regr.Decoder
    marks = [time.perf_counter()]
    graph = load(file)
    marks.append(time.perf_counter())
    decoder(graph)
    marks.append(time.perf_counter())
    decoder(graph, random.Random(0).sample(graph.concepts, min(10, len(graph.concepts))), [])
    marks.append(time.perf_counter())
    peak = sum(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(json.dumps([len(graph.concepts), *(marks[k + 1] - marks[k] for k in range(3)), peak / 1024]))


def time_files(files, repeats):
    print(f"{'file':24} {'classes':>8} {'load s':>8} {'compile s':>10} {'both s':>8} {'ten s':>8} {'peak MB':>8}")
    totals = []
    for file in files:
        command = [sys.executable, __file__, "measure", str(file)]
        runs = [json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout) for _ in range(repeats)]
        classes, load, compiled, ten, peak = map(median, zip(*runs, strict=True))
        totals.append(load + compiled)
        row = f"{classes:8.0f} {load:8.2f} {compiled:10.2f} {totals[-1]:8.2f} {ten:8.2f} {peak:8.0f}"
        print(f"{Path(file).name:24} {row}", flush=True)
    return totals


def seconds(job, *arguments):
    start = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - start


def race(files):
    import owlready2
    import rdflib

    def with_owlready2(file):
        world = owlready2.World()
        with file.open("rb") as stream:
            world.get_ontology("urn:race#").load(fileobj=stream)
        owlready2.sync_reasoner_hermit(world, debug=0, ignore_unsupported_datatypes=True)

    def with_regr(file):
        taxonomy = Taxonomy(regr.load_ontology(file))
        return [taxonomy.superclasses(concept) for concept in taxonomy.concepts]

    races = {
        "load, against rdflib's triples": (regr.load_ontology, lambda file: rdflib.Graph().parse(file, format="xml")),
        "load and classify, against owlready2": (with_regr, with_owlready2),
    }
    for file in files:
        if read_file(file).imports:
            sys.exit(f"{file} has imports, which owlready2 would fetch.")
        for name, jobs in races.items():
            ours, theirs = (seconds(job, file) for job in jobs)
            print(f"{file.name:16} {name:38} {ours:6.2f} s {theirs:6.2f} s {theirs / ours:5.1f} x", flush=True)


def generated(size, kind):
    """A tree of width 5 with disjoint siblings. `el` adds `some`, definitions and a transitive property; `dl` more."""
    dice, graph = random.Random(size), regr.Graph()
    names = [ex.Named(regr.Concept(f"c{k}", graph=graph).iri) for k in range(size)]
    roles = [ex.Role(regr.Concept(f"r{k}", relation=True, graph=graph).iri) for k in range(20)]
    axioms = [ax.SubClassOf(names[k], names[(k - 1) // 5]) for k in range(1, size)]
    axioms += [ax.DisjointClasses(tuple(names[k : k + 3])) for k in range(1, size - 3, 5)]
    if kind != "taxonomy":
        axioms += [ax.Characteristic("Transitive", roles[0]), ax.SubPropertyOf(roles[1], roles[0])]
        for k in range(size // 10, size):
            restriction = ex.Some(dice.choice(roles), dice.choice(names))
            if k % 5 == 0:  # the one sibling in five that is disjoint with none
                axioms.append(ax.EquivalentClasses((names[k], ex.And((names[(k - 1) // 5], restriction)))))
            elif k % 5 < 3:
                axioms.append(ax.SubClassOf(names[k], restriction))
    if kind == "dl":
        axioms.append(ax.Characteristic("Functional", roles[2]))
        for k in range(size // 2, size, 50):
            axioms.append(ax.SubClassOf(names[k], ex.Only(dice.choice(roles), ex.Or(tuple(dice.sample(names[:6], 2))))))
    graph.add(axioms)
    return graph


def time_growth(sizes, kind, repeats):
    with TemporaryDirectory() as folder:
        files = [Path(folder, f"{kind}-{size}.owl") for size in sizes]
        for size, file in zip(sizes, files, strict=True):
            subprocess.run(
                [sys.executable, __file__, "generate", str(file), "--kind", kind, "--sizes", str(size)], check=True
            )
        totals = time_files(files, repeats)
    print(f"{sizes[-1] / sizes[0]:g} times the classes take {totals[-1] / totals[0]:.1f} times as long")


def count_verdicts(folder, reasoner):
    """FOLDER has a manifest.json that gives each case's id, types and files."""
    counts = Counter()
    for case in json.loads((folder / "manifest.json").read_text()):
        marked = "inconsistent" if "InconsistencyTest" in case["types"] else "consistent"
        verdicts = set()
        for name in (name for name in case["files"] if name.startswith("premise")):
            try:
                graph = regr.load_ontology(folder / case["id"] / name, reasoner=reasoner)
                verdicts.add("consistent" if Taxonomy(graph).is_consistent else "inconsistent")
            except regr.RegrError:
                verdicts.add("refused")
        counts[marked, " and ".join(sorted(verdicts))] += 1
        if verdicts != {marked}:
            print(f"{case['id']}: marked {marked}, found {' and '.join(sorted(verdicts))}", flush=True)
    for (marked, found), count in sorted(counts.items()):
        print(f"{count:4} cases marked {marked}: found {found}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["files", "rivals", "growth", "conformance", "measure", "generate"])
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--kind", choices=["taxonomy", "el", "dl"], default="el")
    parser.add_argument("--sizes", nargs="+", type=int, default=[12_500, 25_000, 50_000])
    parser.add_argument("--reasoner", choices=["rustdl", "hermit", "none"], default="rustdl")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    match args.job:
        case "files":
            time_files(args.paths, args.repeats)
        case "rivals":
            with TemporaryDirectory() as folder:
                if not args.paths:
                    save_ontology(generated(2000, args.kind), Path(folder, "generated.owl"))
                race(args.paths or [Path(folder, "generated.owl")])
        case "growth":
            time_growth(args.sizes, args.kind, args.repeats)
        case "conformance":
            count_verdicts(args.paths[0], None if args.reasoner == "none" else args.reasoner)
        case "measure":
            measure(args.paths[0])
        case "generate":
            save_ontology(generated(args.sizes[0], args.kind), args.paths[0])
