"""The main loops of the template and of its workers.

The *template* loads what is served, once, and then only starts workers: one for each channel that the front sends it.
A forked worker is ready in milliseconds and shares the template's memory, so killing one costs little. Where a fork
would not be safe, each worker is a new process that loads everything itself.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
import warnings
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from pathlib import Path
from time import process_time
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import psutil

from regr.errors import RegrError
from regr.serving.limits import ServingLimits
from regr.serving.sources import ServedSource

if TYPE_CHECKING:
    from regr.serving.answering import Answerer

_LAST_STANDARD_STREAM = 2


class LoadingOrder(NamedTuple):
    """What the front asks to have loaded.

    Attributes:
        shared_folder: for what all the workers must count together. It lasts as long as the server.
    """

    source: ServedSource
    limits: ServingLimits
    shared_folder: Path


class ServiceOutline(NamedTuple):
    """What the front needs to know of what is served.

    Attributes:
        operations: their names, such as "predict".
        description: the OpenAPI document.
        warnings: those that loading gave.
    """

    operations: list[str]
    description: dict[str, Any]
    warnings: list[str]


def start_process(main: str, channel: Connection, **options: Any) -> "subprocess.Popen[bytes]":
    """Run a function of this module in a new process, and give it the channel."""
    number = channel.fileno()
    code = f"from regr.serving.template import Connection, {main}; {main}(Connection({number}))"
    return subprocess.Popen([sys.executable, "-P", "-c", code], pass_fds=[number], **options)


def run_template(control: Connection) -> NoReturn:
    """Load what the front names, and start workers until the front closes the channel or is killed."""
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # it is in the terminal's background, and may still write there
    with suppress(EOFError, ConnectionError):
        order = control.recv()
        try:
            answerer, messages = _loaded(order)
        except (RegrError, OSError) as error:
            control.send(error)
            sys.exit()
        control.send(ServiceOutline(list(answerer.operations), answerer.description(), messages))

        may_fork = _is_safe_to_fork()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the system then clears ended workers away
        while True:
            with Connection(recv_handle(control)) as channel:
                if may_fork:
                    _fork_worker(answerer, channel, control)
                else:
                    _spawn_worker(order, channel)
    _end_workers()


def run_spawned_worker(channel: Connection) -> NoReturn:
    """Load what the template names on standard input, and work."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # loading may run a reasoner, and wait for it
    answerer, _ = _loaded(pickle.load(sys.stdin.buffer))
    _run_worker(answerer, channel)


def _loaded(order: LoadingOrder) -> tuple["Answerer", list[str]]:
    """Return what answers requests, warmed up, and the warnings that loading gave."""
    from regr.serving.answering import Answerer  # the front imports this module too, and needs none of that

    with warnings.catch_warnings(record=True) as caught:
        served = order.source.open(order.limits)
        answerer = Answerer(served)
    served.share(order.shared_folder)
    answerer.warm_up()
    # The collector would otherwise walk all that was loaded, which stalls a worker and copies the pages that it shares.
    gc.collect()
    gc.freeze()
    return answerer, [str(warning.message) for warning in caught]


def _is_safe_to_fork() -> bool:
    """Whether a fork would be a sound copy of this process.

    A fork loses every other thread, and a GPU. It shares each open file's position and each socket, so that one
    worker could read what another had asked for. On macOS, the system's own libraries do not survive it.
    """
    if sys.platform != "linux":
        return False
    torch = sys.modules.get("torch")
    uses_gpu = torch is not None and torch.cuda.is_initialized()
    process = psutil.Process()
    own_files = [file for file in process.open_files() if file.fd > _LAST_STANDARD_STREAM]
    reads_files = any(file.mode not in ("w", "a") for file in own_files)
    # Of the sockets, one is the channel to the front.
    own_sockets = [socket for socket in process.net_connections("all") if socket.fd > _LAST_STANDARD_STREAM]
    return not (uses_gpu or reads_files or len(own_sockets) > 1 or threading.active_count() > 1)


def _fork_worker(answerer: "Answerer", channel: Connection, control: Connection) -> None:
    sys.stdout.flush()  # or both would write what is in the buffer
    if os.fork() == 0:
        control.close()
        _run_worker(answerer, channel)


def _spawn_worker(order: LoadingOrder, channel: Connection) -> None:
    worker = start_process("run_spawned_worker", channel, stdin=subprocess.PIPE)
    assert worker.stdin
    with worker.stdin:
        pickle.dump(order, worker.stdin)


def _run_worker(answerer: "Answerer", channel: Connection) -> NoReturn:
    """Answer job after job. It never returns, or a fork would go on as a second template."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        channel.send(os.getpid())
        channel.send(process_time())
        while True:
            replies = answerer.replies(channel.recv())
            channel.send((replies, process_time()))
    except (EOFError, ConnectionError):  # the front is gone
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def _end_workers() -> NoReturn:
    """Kill the workers and whatever they have started, wait until they are gone, and exit."""
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    with suppress(ChildProcessError):
        os.wait()  # while SIGCHLD is ignored, this lasts until there are no children
    sys.stdout.flush()
    os._exit(0)
