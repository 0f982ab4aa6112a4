"""`regr serve` under load: its rate beside the same work in Python, its memory, and its latency beside bad requests.

    python benchmarks/serving.py [emr] [table] [facts] [rows] [--seconds 60] [--corpus FILE] [--model DIR]

"emr" is programs/emr.py, and "table" is a small model of eight columns. Their rate is set beside `program.predict` on
all the samples at once. "facts" and "rows" serve an ontology, and are set beside a call of `decode_facts` or
`decode_table` for each request. Each client sends its next request as soon as it has a reply. The clients run on the
same machine as the server, and take their share of its cores.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import contextmanager, suppress
from itertools import cycle, permutations
from pathlib import Path
from time import perf_counter, process_time
from typing import NamedTuple

import numpy as np
import psutil

import regr

ROOT = Path(__file__).parents[1]
MEMORY_READINGS = 6
SAMPLES_IN_BULK = 16
COLUMNS = [f"x{number}" for number in range(8)]
TABLE_SCRIPT = f"""
import regr
from regr.sensor import *

graph = regr.load_ontology({str(ROOT / "ontologies" / "pets.omn")!r})
animal = graph["animal"]
for column in {COLUMNS}:
    animal[column] = ReaderSensor(column)
animal["hidden"] = DenseLearner(*(animal[column] for column in {COLUMNS}), size=32)
for pet in ("dog", "cat"):
    graph[pet]["label"] = LabelSensor("species")
    graph[pet]["label"] = LogisticRegressionLearner(animal["hidden"])
program = regr.Program(graph, epochs=2, learning_rate=0.02)
"""
ONTOLOGY = """
Ontology: <http://example.org/people>
Class: Person  DisjointWith: City
Class: Author  SubClassOf: Person
Class: City
ObjectProperty: bornIn  Domain: Person  Range: City  Characteristics: Functional
ObjectProperty: before  Characteristics: Transitive, Asymmetric
"""


class Case(NamedTuple):
    arguments: list  # of `regr serve`
    path: str
    bodies: list[dict]  # one for each request
    in_python: Callable[[], object]  # does the work of all those
    hard: dict[str, dict]  # requests that are sound, but take long
    bulk: list[dict] | None = None


def model_case(arguments, program, samples, hard):
    singles = [{"samples": [sample]} for sample in samples]
    starts = range(0, len(samples) - SAMPLES_IN_BULK + 1, SAMPLES_IN_BULK)
    bulk = [{"samples": samples[start : start + SAMPLES_IN_BULK]} for start in starts]
    return Case(arguments, "predict", singles, lambda: program.predict(samples), hard, bulk)


def emr_case(folder, options):
    from regr.program import load_script

    script = ROOT / "programs" / "emr.py"
    program = load_script(script)
    model = options.model or folder / "emr"
    if options.model:
        program.load(model)
    else:
        program.fit(options.corpus, out=model, progress=False)
    labelled = list(program.read(options.corpus))[:1024]
    samples = [{"tokens": sample["tokens"], "pos": sample["pos"]} for sample in labelled]
    names = [token for each in labelled for token, types in zip(each["tokens"], each["entities"], strict=True) if types]

    def sentence(length):
        return {"samples": [{"tokens": np.resize(names, length).tolist(), "pos": ["NNP"] * length}]}

    hard = {f"{length:,} names": sentence(length) for length in (500, 5000)}
    hard["100,000 tokens"] = {"samples": [{"tokens": ["a"] * 100_000}]}
    return model_case([script, "--model", model], program, samples, hard)


def table_case(folder, _):
    from regr.program import load_script

    script = folder / "table.py"
    script.write_text(TABLE_SCRIPT)
    values = np.random.default_rng(0).normal(size=(4096, len(COLUMNS))).round(3)
    samples = [dict(zip(COLUMNS, row, strict=True)) for row in values.tolist()]
    labelled = [sample | {"species": "dog" if sample["x0"] > sample["x1"] else "cat"} for sample in samples]
    program = load_script(script)
    program.fit(labelled[:1024], out=folder / "table", progress=False)
    hard = {"8,192 samples": {"samples": samples * 2}}
    return model_case([script, "--model", folder / "table"], program, samples, hard)


def ontology_of(folder):
    """Return the file, its graph, and a request that puts 60 things in order on noise alone."""
    path = folder / "people.omn"
    path.write_text(ONTOLOGY)
    random = np.random.default_rng(0)
    facts = [fact(first, "before", second, random) for first, second in permutations(range(60), 2)]
    return path, regr.load_ontology(path), {"a noisy order": {"facts": facts}}


def fact(subject, predicate, object_, random):
    confidence = round(random.uniform(0.3, 0.99), 3)
    return {"subject": subject, "predicate": predicate, "object": object_, "confidence": confidence}


def facts_case(folder, _):
    path, graph, hard = ontology_of(folder)
    random = np.random.default_rng(0)
    births = [(person, "bornIn", city) for person in ("Ada", "Bob", "Cy") for city in ("London", "Paris", "Ada")]
    bodies = [{"facts": [fact(*birth, random) for birth in births]} for _ in range(100)]
    return Case([path], "decode", bodies, lambda: [list(regr.decode_facts(graph, **body)) for body in bodies], hard)


def rows_case(folder, _):
    from regr.tables import decode_table

    path, graph, hard = ontology_of(folder)
    tables = np.random.default_rng(0).uniform(size=(100, 4, 3)).round(3).tolist()
    bodies = [{"rows": [dict(zip(("Person", "Author", "City"), row, strict=True)) for row in rows]} for rows in tables]
    files = [folder / f"rows{number}.json" for number in range(len(bodies))]
    for file, body in zip(files, bodies, strict=True):
        file.write_text(json.dumps(body["rows"]))
    return Case([path], "decode", bodies, lambda: [decode_table(graph, file) for file in files], hard)


CASES = {"emr": emr_case, "table": table_case, "facts": facts_case, "rows": rows_case}


@contextmanager
def serving(arguments):
    """Yield the server's process and its port."""
    command = [sys.executable, "-c", "from regr.cli import main; main()", "serve", *arguments, "--port", "0"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            yield server, int(url.rstrip("/").rpartition(":")[2])
        finally:
            server.terminate()


def total(server, measure):
    """Add up a measure over the server's processes."""
    amount = 0
    for process in [server, *server.children(recursive=True)]:
        with suppress(psutil.Error):
            amount += measure(process)
    return amount


def megabytes(process):
    """Return a process's memory, with each shared page split among those that share it, where the system tells."""
    info = process.memory_full_info()
    return getattr(info, "pss", info.uss) / 2**20


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


def message(path, body):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    head = f"POST /{path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content


async def client(port, messages, until, replies, pause=0.0):
    """Send messages over one connection, and note each reply's status and seconds. A library would be too slow."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for sent in cycle(messages):
        started = perf_counter()
        if started > until:
            break
        writer.write(sent)
        head = await reader.readuntil(b"\r\n\r\n")
        length = head.partition(b"content-length: ")[2].partition(b"\r")[0]
        body = await reader.readexactly(int(length))
        status = "200 feasible" if body.startswith(b'{"status":"feasible"') else head[9:12].decode()
        replies.append((status, perf_counter() - started))
        if pause:
            await asyncio.sleep(pause)
    writer.close()


async def load(server, port, messages, clients, seconds, nuisances=None, readings=0):
    """Return the clients' replies, their number a second, the memory over time, and the replies to each nuisance."""
    started = perf_counter()
    until = started + seconds
    replies = []
    to_nuisances = defaultdict(list)
    memory = []

    async def read_memory():
        for _ in range(readings):
            await asyncio.sleep(seconds / (readings + 0.5))
            memory.append(await asyncio.to_thread(total, server, megabytes))

    others = [client(port, [sent], until, to_nuisances[name], pause=1) for name, sent in (nuisances or {}).items()]
    beside = asyncio.gather(read_memory(), *others)
    shares = [messages[number % len(messages) :: clients] for number in range(clients)]
    await asyncio.gather(*(client(port, share, until, replies) for share in shares))
    rate = len(replies) / (perf_counter() - started)
    await beside
    return replies, rate, memory, to_nuisances


def summary(replies):
    errors = Counter(status for status, _ in replies if status != "200")
    median, slow, slowest = np.quantile([seconds * 1000 for _, seconds in replies], [0.5, 0.99, 1])
    latency = f"median {median:.0f} ms, 99% within {slow:.0f} ms, slowest {slowest:.0f} ms"
    return f"{len(replies):,} requests, errors: {dict(errors) or 0}; {latency}"


def rate_in_python(case, seconds):
    """Return the samples a second and the CPU seconds for each, in the best of some rounds."""
    rounds = []
    until = perf_counter() + seconds
    while len(rounds) < 2 or perf_counter() < until:
        started = perf_counter()
        cpu_before = process_time()
        case.in_python()
        rounds.append((perf_counter() - started, process_time() - cpu_before))
    wall, cpu = np.min(rounds, axis=0)
    return len(case.bodies) / wall, cpu / len(case.bodies)


def measure(case, options):
    python_rate, python_cpu = rate_in_python(case, options.seconds / 12)
    print(f"  in Python: {python_rate:,.0f} a second, {python_cpu * 1e6:,.0f} µs of CPU time each")
    messages = [message(case.path, body) for body in case.bodies]
    with serving(case.arguments) as (server, port):

        def run(title, sent, seconds, *, size=1, clients=options.clients, nuisances=None, readings=0):
            cpu_before = total(server, cpu_seconds)
            replies, rate, memory, to_nuisances = asyncio.run(
                load(server, port, sent, clients, seconds, nuisances, readings)
            )
            line = f"  {title}: {rate * size:,.0f} a second, {rate * size / python_rate:.2f} of Python's rate"
            if not nuisances:  # a killed worker takes its CPU time with it
                cpu = (total(server, cpu_seconds) - cpu_before) / (len(replies) * size)
                line += f", {cpu * 1e6:,.0f} µs of the server's CPU time each"
            print(f"{line}\n    {summary(replies)}")
            if memory:
                print(f"    memory over time, in MB: {', '.join(f'{each:.0f}' for each in memory)}")
            for name, own in to_nuisances.items():
                statuses = dict(Counter(status for status, _ in own))
                print(f"    {name}: {statuses}, within {max(seconds for _, seconds in own):.2f} s")

        run("one client", messages, options.seconds / 12, clients=1)
        run(f"{options.clients} clients", messages, options.seconds, readings=MEMORY_READINGS)
        if case.bulk:
            bulk = [message(case.path, body) for body in case.bulk]
            run(f"{SAMPLES_IN_BULK} samples a request", bulk, options.seconds / 4, size=SAMPLES_IN_BULK)
        if options.nuisances:
            bad = {"2 MB": b" " * 2**21, "cut short": b'{"samples": [', "nested": b"[" * 100_000, **case.hard}
            nuisances = {name: message(case.path, body) for name, body in bad.items()}
            run("beside bad and hard requests", messages, options.seconds / 4, nuisances=nuisances)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--seconds", type=float, default=60, help="of the main run. The others take a part of that")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--nuisances", action=argparse.BooleanOptionalAction, default=True, help="the last run")
    parser.add_argument("--corpus", type=Path, default=ROOT / "programs" / "data" / "emr.corp", help="for emr")
    parser.add_argument("--model", type=Path, help="of emr.py. By default, one is trained on the corpus")
    options = parser.parse_args()
    for name in options.cases:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            measure(CASES[name](Path(folder), options), options)


if __name__ == "__main__":
    main()
