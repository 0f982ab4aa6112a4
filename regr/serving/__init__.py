"""A model or an ontology as an HTTP service. The work is split between two kinds of process.

The *front* holds the connections. It never parses a body, so no request can keep it busy:

1. `connections` reads HTTP, and `app` checks a request's headers and takes its bytes.
2. `waiting_line` gathers the requests that arrive together into jobs.
3. `dispatcher` gives each job to one of the `workers`, and moves a slow request out of the others' way. Its
   replies come back through the `mailbox`.

A *worker* holds what is served, and can be killed at any moment:

4. `template` loads it once, from one of the `sources`, and forks the workers.
5. `answering` checks each body against its type in `bodies`, and calls an operation of `model` or `ontology`.

`openapi` describes the operations from the same types.
"""

from importlib.util import find_spec

from regr.errors import DeclarationError

if not all(map(find_spec, ("httptools", "psutil", "pydantic", "starlette", "uvicorn"))):
    raise DeclarationError(
        "Serving needs httptools, psutil, pydantic, starlette and uvicorn: pip install 'regr[serve]'"
    )

from regr.serving.app import ServingApp, model_app, ontology_app
from regr.serving.limits import ServingLimits

__all__ = ["ServingApp", "ServingLimits", "model_app", "ontology_app"]
