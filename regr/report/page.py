"""One HTML page that holds its styles, its scripts and its data."""

import gzip
import json
from base64 import b64encode
from hashlib import sha256
from html import escape
from importlib.resources import files
from typing import Any, TypeAlias

Record: TypeAlias = dict[str, Any]

SAMPLE_ASSETS = ("sample.css", "facts.js", "text.js", "why.js", "sample.js")


def page(title: str, data: Record, assets: tuple[str, ...]) -> str:
    """Return a page that runs the named files of assets/ on the data.

    The data goes in as gzipped JSON in base64, so none of it can be read as markup. The page's policy lets the
    browser run only these very scripts and styles, and load nothing.
    """
    names = ("base.css", "dom.js", "figures.js", "address.js", "search.js", *assets)
    style = _joined(names, ".css")
    script = _joined(names, ".js")
    packed = gzip.compress(as_json(data).encode(), compresslevel=4, mtime=0)  # no date, so equal data gives equal bytes
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}">
<link rel="icon" href="data:,">
<title>{escape(title)}</title>
<style>{style}</style>
</head>
<body>
<noscript>This page needs JavaScript. It uses no network.</noscript>
<script id="data" type="text/plain">{b64encode(packed).decode()}</script>
<script>{script}</script>
</body>
</html>
"""


def as_json(record: Record) -> str:
    return json.dumps(record, separators=(",", ":"), allow_nan=False, check_circular=False)


def _joined(assets: tuple[str, ...], suffix: str) -> str:
    """Return the text of those assets that have this suffix."""
    folder = files("regr.report") / "assets"
    texts = [(folder / name).read_text(encoding="utf-8") for name in assets if name.endswith(suffix)]
    return "\n".join(texts)


def _digest(text: str) -> str:
    """Return how a content security policy names a script or a style."""
    digest = sha256(text.encode()).digest()
    return f"'sha256-{b64encode(digest).decode()}'"
