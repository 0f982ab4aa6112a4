"""The Python examples of these pages run, in order, and print what the page says."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


@pytest.mark.parametrize("page", ["docs/constraints.md", "docs/inference.md"])
def test_the_examples_run(page, capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    examples, names = EXAMPLE.findall((ROOT / page).read_text(encoding="utf-8")), {}
    assert examples
    for code, printed in examples:
        exec(code, names)
        assert capsys.readouterr().out == printed
