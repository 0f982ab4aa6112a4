"""`regr serve` starts, answers, and leaves no process behind."""

import signal
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest

from regr import InputError
from tests.support.commands import run_command

PETS = Path(__file__).parents[2] / "ontologies" / "pets.omn"
# A shell's background job starts with SIGINT ignored, and the command would keep it so.
MAIN = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); from regr.cli import main; main()"


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_a_signal_ends_every_process(number):
    command = [sys.executable, "-c", MAIN, "serve", PETS, "--port", "0", "--log-odds"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            rows = {"rows": [{"dog": 2, "cat": 1}]}
            decoded = httpx.post(url + "decode", json=rows, trust_env=False, verify=False, timeout=30).json()
            assert decoded["rows"] == [{"dog": True, "cat": False}]
            family = psutil.Process(server.pid).children(recursive=True)
            assert len(family) >= 4  # the front, the template and the workers
            assert not any("libtorch" in mapped.path for mapped in family[-1].memory_maps())
            server.send_signal(number)
            _, errors = server.communicate(timeout=30)  # it ends only once no process holds the pipes
        finally:
            server.kill()
    assert "Traceback" not in errors
    assert server.returncode == (-number if number == signal.SIGKILL else 128 + number)
    psutil.wait_procs(family, timeout=0.5)
    assert not any(map(is_running, family))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Name what to serve"),
        (["script.py"], "--model DIR"),
        ([PETS, "--model", "model"], "has its own ontology"),
        (["--model", "model", "--tuned", "tuned"], "are for ontologies"),
        ([PETS, "--max-length", 5], "are for a model"),
        ([PETS, "--time-limit", "nan"], "time_limit is a number above 0"),
    ],
)
def test_no_option_is_ignored(arguments, cause):
    with pytest.raises(InputError, match=cause):
        run_command("serve", *arguments)
