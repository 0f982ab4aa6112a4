"""Time making a report, against `evaluate` and against one `why` a label, and then using it in Chromium.

    python benchmarks/report.py text [--data FILE] [--model FOLDER] [--samples 10000]
    python benchmarks/report.py hierarchy [--concepts 4000] [--samples 10000]
    python benchmarks/report.py graph [--ontology FILE] [--concepts 4000]

`text` is programs/emr.py, trained briefly on the data unless a model is given. The data is repeated as needed.
`hierarchy` is a random tree over table rows, each with three gold leaves and noisy scores.
`graph` is an ontology alone, against `regr inspect`. By default it is generated, with `some` and definitions.
Times are CPU time: in the browser, that of the page's thread up to the next frame. It needs chromium on PATH.
"""

import argparse
import shutil
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import torch

import regr
from ontologies import generated
from regr.cli.inspection import inspect
from regr.program import load_script
from regr.sensor import LabelSensor, ModuleLearner, ReaderSensor

PROGRAMS = Path(__file__).parents[1] / "programs"
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
TYPE = "Object.assign(document.querySelector('[type=search]'), {{value: '{}'}}).dispatchEvent(new Event('input'))"
SHOW = "location.hash = 'view={}'; await new Promise(go => onhashchange = go)"
STEPS = {
    "open": "",
    "show the samples": SHOW.format("samples"),
    "first search": TYPE.format("1"),
    "next search": TYPE.format("12"),
    "filter": "address.go({q: null, changed: true})",
    "explain": "document.querySelector('button.fact').click()",
    "show the graph": SHOW.format("graph"),
}
GRAPH_STEPS = {
    "open": "",
    "first search": TYPE.format("e"),
    "next search": TYPE.format("c"),
    "open what was found": "document.querySelector('[role=status] button').click()",
    "list the axioms": "document.querySelector('.tabs').lastChild.click()",
}


def text(options):
    program = load_script(PROGRAMS / "emr.py")
    samples = program.format.read(options.data)
    if options.model:
        program.load(options.model)
    else:
        program.fit(samples[:1000], epochs=6, progress=False)
    return program, list(islice(cycle(samples), options.samples))


def hierarchy(options):
    rng, row = np.random.default_rng(0), regr.Concept("row")
    concepts = [regr.Concept(f"c{number}") for number in range(options.concepts)]
    lineages = []
    for number, concept in enumerate(concepts):
        parent = number // 5 - 1
        concept.is_a(concepts[parent] if parent >= 0 else row)
        lineages.append([number, *(lineages[parent] if parent >= 0 else ())])
    leaves = rng.integers(len(concepts) // 5, len(concepts), (options.samples, 3))
    scores = rng.normal(-7, 1.8, (options.samples, len(concepts))).astype(np.float32)
    for line, own in zip(scores, leaves, strict=True):
        line[[number for leaf in own for number in lineages[leaf]]] += 10
    row["id"] = ReaderSensor("id", dtype=torch.long)
    learner = ModuleLearner(torch.nn.Embedding.from_pretrained(torch.from_numpy(scores)), row["id"], columns=concepts)
    for concept in concepts:
        concept["label"] = LabelSensor("classes")
        concept["label"] = learner
    samples = [{"id": number, "classes": [f"c{leaf}" for leaf in own]} for number, own in enumerate(leaves)]
    program = regr.Program(row, epochs=1, progress=False)
    program.fit(samples[:32])
    return program, samples


def seconds(function, *arguments, **keywords):
    started = process_time()
    function(*arguments, **keywords)
    return process_time() - started


def make(program, samples, path):
    evaluating = seconds(program.evaluate, samples)
    reporting = seconds(regr.write_report, program, samples, output=path, explain_for=float("inf"))
    asked = [(p, fact) for p in program.stream(samples) for fact in {*p.entities, *p.relations, *p.changes}]
    some = asked[:: max(len(asked) // 200, 1)]
    each = sum(seconds(prediction.why, fact) for prediction, fact in some) / len(some)
    looping = evaluating + each * len(asked)
    print(f"{len(samples):,} samples, {len(asked):,} predicted labels, {path.stat().st_size / 1e6:.1f} MB")
    print(f"evaluate {evaluating:.1f} s, report {reporting:.1f} s")
    print(f"why takes {1000 * each:.1f} ms a label: evaluate and a why for each take {looping:.0f} s")
    print(f"the report is {looping / reporting:.1f} times faster than that")


def draw(options, path):
    graph = regr.load_ontology(options.ontology) if options.ontology else generated(options.concepts, "el")
    write_report = regr.write_report  # so that its import is not timed
    inspecting = seconds(inspect, graph, [])
    reporting = seconds(write_report, graph, output=path)
    print(f"{len(graph.concepts):,} classes, {len(graph.axioms):,} axioms, {path.stat().st_size / 1e6:.2f} MB")
    print(f"inspect {inspecting:.2f} s, report {reporting:.2f} s: {reporting / inspecting:.1f} times as long")


def use(path, steps):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET.split()).new_page()
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        page.goto(path.as_uri())
        page.wait_for_selector("main > *")
        before = 0
        for name, step in steps.items():
            page.evaluate(f"async () => {{ {step}; await {PAINTED} }}")
            metrics = {metric["name"]: metric["value"] for metric in session.send("Performance.getMetrics")["metrics"]}
            print(f"{name}: {1000 * (metrics['TaskDuration'] - before):.0f} ms")
            before = metrics["TaskDuration"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=["text", "hierarchy", "graph"])
    parser.add_argument("--data", type=Path, default=PROGRAMS / "data" / "emr.corp")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--ontology", type=Path)
    parser.add_argument("--concepts", type=int, default=4000)
    parser.add_argument("--samples", type=int, default=10_000)
    options = parser.parse_args()
    torch.set_num_threads(1)
    with TemporaryDirectory() as folder:
        path = Path(folder) / "report.html"
        if options.task == "graph":
            draw(options, path)
        else:
            make(*(text if options.task == "text" else hierarchy)(options), path)
        if shutil.which("chromium"):
            use(path, GRAPH_STEPS if options.task == "graph" else STEPS)


if __name__ == "__main__":
    main()
