"""CPU time and peak memory of each feature through each interface: `python benchmarks/overview.py [NAME ...]`.

Each runs in a fresh process, on a generated input and on one ten times as large. A command is timed whole, and a Python
call without its imports and its set-up. A name chooses a subject, such as `facts`, or the rows with it in their title.
The output is the table of docs/benchmarks.md.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parent
SCRIPT = HERE.parent / "programs" / "emr.py"
REGR = [sys.executable, "-c", "from regr.cli import main; main()"]
SCALES = (1, 10)

CLASSES = "1,000 classes"
SCORES = "10,000 rows of 60"
FACTS = "10,000 facts"
ANSWERS = "1,050 answers"
SENTENCES = "300 sentences"
TABLE = "2,000 rows"
EXAMPLES = "10,000 examples"

# By subject: a title, the usual input, and a command or a function of overview_cases.py. The function of
# overview_inputs.py that is named after the subject writes its files.
SUBJECTS = {
    "ontologies": [
        ("`regr --help`", "", "regr --help"),
        ("`load_ontology` and `Decoder`", CLASSES, "compile_ontology"),
        ("`regr inspect`", CLASSES, "regr inspect large.omn"),
        ("`regr compile`", CLASSES, "regr compile large.omn"),
        ("`regr new` without data", CLASSES, "regr new large.omn starter"),
        ("`write_report` of the graph", CLASSES, "draw_graph"),
        ("`regr report` of the graph", CLASSES, "regr report large.omn"),
    ],
    "scores": [
        ("A decoder's call", SCORES, "decode"),
        ("`marginals`", SCORES, "marginals"),
        ("`log_partition`", SCORES, "log_partition"),
        ("`sample`, 10 draws", SCORES, "sample"),
        ("`nearest`", SCORES, "nearest"),
        ("`why`", "50 calls", "explain"),
        ("`ConstraintLayer`: loss, gradients and `decode`", "50 batches of 32 sentences", "layer"),
        ("`ConsistentClassifier.predict`", SCORES, "classify"),
        ("`regr decode` to CSV", SCORES, "regr decode small.omn scores.csv --output labels.csv"),
        ("`regr decode` to JSON Lines", SCORES, "regr decode small.omn scores.csv --output labels.jsonl"),
        ("`regr decode` to Turtle", SCORES, "regr decode small.omn scores.csv --output labels.ttl"),
        ("`regr decode`, Parquet to Parquet", SCORES, "regr decode small.omn scores.parquet --output labels.parquet"),
        ("`regr decode --probabilities`", SCORES, "regr decode small.omn scores.csv --probabilities --output p.csv"),
        ("`regr check` of labels", SCORES, "regr check small.omn gold.csv"),
    ],
    "facts": [
        ("`decode_facts`", FACTS, "decode_facts"),
        ("`regr decode` of facts, to CSV", FACTS, "regr decode world.omn facts.csv --output decoded.csv"),
        ("`regr decode` of facts, to Turtle", FACTS, "regr decode world.omn facts.csv --output decoded.ttl"),
        ("`regr check` of facts", FACTS, "regr check world.omn facts.csv"),
        ("`regr report` of facts", FACTS, "regr report world.omn facts.csv"),
        ("`check_facts` under SHACL", FACTS, "check_shapes"),
        ("`regr check` under SHACL", FACTS, "regr check shapes.ttl staff.ttl"),
        ("`regr decode` under SHACL", FACTS, "regr decode shapes.ttl --known staff.ttl --output repaired.ttl"),
        ("`regr serve` of an ontology", "50 requests of 9 facts", "serve_ontology"),
    ],
    "tuning": [
        ("`tune_facts`", ANSWERS, "tune_facts"),
        ("`regr tune` of facts", ANSWERS, "regr tune places.omn answers.csv --gold truth.csv --out again"),
        ("`decode_facts`, tuned", ANSWERS, "decode_tuned"),
        ("`regr decode --tuned`", ANSWERS, "regr decode places.omn answers.csv --tuned tuned --output better.csv"),
        ("`Decoder.tune`", "200 rows of 60", "tune_scores"),
        ("A tuned decoder's call", SCORES, "decode_tuned_scores"),
    ],
    "programs": [
        ("`Program.fit`, one epoch", SENTENCES, "fit"),
        ("`regr train`, one epoch", SENTENCES, "regr train SCRIPT --train text.json --epochs 1 --out trained"),
        ("`Program.fit`, with unlabelled data", SENTENCES, "self_train"),
        ("`Program.predict`", SENTENCES, "predict"),
        ("`regr evaluate`", SENTENCES, "regr evaluate --model model text.json"),
        ("`regr predict` from a folder, to JSON", SENTENCES, "regr predict --model model text.json --output out.json"),
        (
            "`regr predict` with a script, to Turtle",
            SENTENCES,
            "regr predict SCRIPT text.json --model model --output o.ttl",
        ),
        ("`regr report` of a model", SENTENCES, "regr report --model model text.json"),
        ("`regr serve` of a model", "50 requests of 6 sentences", "serve_model"),
        ("`regr.load`", "100 learned classes", "load"),
    ],
    "starter": [
        ("`regr new` from a table", TABLE, "regr new small.omn from_table --data tickets.csv"),
        ("`regr new` from a corpus", "2,000 sentences", "regr new tagged.conll from_corpus"),
    ],
    "experts": [
        ("`LabelCombiner.fit` and `predict`", "25,000 answers", "combine_labels"),
        ("`regr experts learn`", "25,000 answers", "regr experts learn votes.csv --out learned"),
        ("`regr experts combine`", "25,000 answers", "regr experts combine panel votes.csv --output combined.csv"),
        ("`SpanCombiner.fit`", "100 documents", "learn_spans"),
        ("`SpanCombiner.predict`", "100 documents", "combine_spans"),
        ("`Agent.plan`", "200 services", "plan"),
        ("`Router`", "2,000 tasks", "route"),
    ],
    "rules": [
        ("`rules.extract` and `predict`", EXAMPLES, "extract_rules"),
        ("`rules.extract`, pruned, with 20% noise", EXAMPLES, "prune_rules"),
        ("`regr rules learn`, on the same", EXAMPLES, "regr rules learn noisy.csv --output learned.rules"),
        ("`regr rules infer`", EXAMPLES, "regr rules infer given.rules noisy.csv --output inferred.csv"),
        ("SWRL `Rules.run`", "30,000 facts", "chain"),
    ],
}


def run(command, folder):
    """Return a process's CPU seconds and its peak megabytes.

    This process imports nothing large, since a child's peak memory starts from its parent's.
    """
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    output = (folder / "log").read_text()
    has_found_conflicts = "check" in command and "violation(s) in" in output  # for which it exits with 1
    if status and not has_found_conflicts:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{output[-2000:]}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measured(job, folder, scale):
    """Return a job's cells of the table."""
    if job.startswith("regr "):
        arguments = [SCRIPT if word == "SCRIPT" else word for word in job.split()[1:]]
        seconds, peak = run([*REGR, *arguments], folder)
    else:
        _, peak = run([sys.executable, HERE / "overview_cases.py", job, str(scale)], folder)
        seconds = float((folder / "seconds").read_text())  # a case times its own call
    return f"{seconds:.2f} s | {peak:.0f} MB"


def chosen_rows(subject, names):
    """Return those of a subject's rows that the names ask for. Without names, that is all."""
    if not names or subject in names:
        return SUBJECTS[subject]
    words = [name for name in names if name not in SUBJECTS]
    return [row for row in SUBJECTS[subject] if any(word in row[0] for word in words)]


def print_rows(subject, rows, root):
    folders = {scale: root / str(scale) for scale in SCALES}
    for scale, folder in folders.items():
        folder.mkdir()
        run([sys.executable, HERE / "overview_inputs.py", subject, str(scale)], folder)
    for title, size, job in rows:
        cells = " | ".join(measured(job, folder, scale) for scale, folder in folders.items())
        print(f"| {title} | {size} | {cells} |", flush=True)


def main(names):
    for name in names:
        if not any(chosen_rows(subject, [name]) for subject in SUBJECTS):
            sys.exit(f"No row has {name!r} in its title. The subjects are {', '.join(SUBJECTS)}.")
    os.environ["OMP_NUM_THREADS"] = "1"  # threads that wait by spinning would count as CPU time
    print("| Feature | Input | Time | Memory | Time, ten times the input | Memory |\n|---|---|--:|--:|--:|--:|")
    for subject in SUBJECTS:
        rows = chosen_rows(subject, names)
        if rows:
            with TemporaryDirectory() as root:
                print_rows(subject, rows, Path(root))


if __name__ == "__main__":
    main(sys.argv[1:])
