"""Classify the ontology on standard input with rustdl, and print the result as JSON.

This runs as a process of its own, so that it can be stopped, and so that a crash in it loses nothing else.
"""

import json
import sys
import warnings

import rustdl

if __name__ == "__main__":
    warnings.simplefilter("ignore")  # `complete` says the same
    found = rustdl.classify_bytes(
        sys.stdin.buffer.read(), format="ofn", per_pair_timeout_ms=500, global_timeout_ms=int(sys.argv[1])
    )
    empty = set(found.unsatisfiable)
    links = [
        (child, parent)
        for child in ([] if found.inconsistent else found.classes)
        if child not in empty
        for parent in (*found.direct_subsumers(child), *found.equivalent_classes(child))
    ]
    json.dump([sorted(links), sorted(empty), found.inconsistent, found.complete], sys.stdout)
