import os
import subprocess
import sys
from pathlib import Path


def test_an_ascii_locale_does_not_change_the_data(tmp_path):
    (tmp_path / "scores.csv").write_text("id,dog\nZoë,0.9\n", encoding="utf-8")
    ontology = Path(__file__).parents[2] / "ontologies" / "pets.omn"
    command = [sys.executable, "-c", "from regr.cli import main; main()", "decode", ontology, tmp_path / "scores.csv"]
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(command, env=os.environ | locale, capture_output=True, check=True)
    assert done.stdout.decode() == "id,dog\nZoë,1\n"
