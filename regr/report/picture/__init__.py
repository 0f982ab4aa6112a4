"""The record of a graph, as graph.js draws it.

An *entity* is a class, a relation, a data property or a named individual. Read the files in this order:

1. `entities` numbers them, and writes axioms with those numbers in place of names, which the page makes links.
   `titles` says what each is called there.
2. `hierarchy` says what hangs from what, what is equivalent and what is disjoint.
3. `signatures` finds each property's domain and range.
4. `findings` says how far each axiom is enforced and which classes can never hold, as `regr inspect` does.
5. `record` puts them together.
"""

from regr.report.picture.record import graph_record

GRAPH_ASSETS = (
    "graph.css",
    "entities.js",
    "findings.js",
    "entity_text.js",
    "arrows.js",
    "tree.js",
    "graph.js",
)

__all__ = ["GRAPH_ASSETS", "graph_record"]
