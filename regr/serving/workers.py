"""The front's handles on the worker processes.

The *template* is a process that has loaded what is served, and forks a worker whenever it is sent a new channel. See
template.py for that side. It leads a process group with all the workers, so Ctrl-C in a terminal reaches none of them.
`multiprocessing` is used only for its channels: its processes would run the user's main script again.
"""

import os
import signal
import subprocess
import sys
import warnings
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from multiprocessing.reduction import send_handle
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from time import monotonic, sleep

import psutil

from regr.errors import DeclarationError
from regr.serving.limits import ServingLimits
from regr.serving.messages import RawReply, RawRequest
from regr.serving.sources import ServedSource
from regr.serving.template import LoadingOrder, ServiceOutline, start_process

WORKER_LOST = (EOFError, OSError, psutil.Error)  # what any use of a worker raises once it is gone

_MEGABYTE = 1 << 20
_BLOATED_SHARE = 0.5  # of a request's memory limit
_EXIT_SECONDS = 0.4
# A forked process hangs in a pool of threads that it inherited. The workers, and not threads, use the cores.
_ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
}
# torch keeps a kernel for each shape of batch, by default 1,024 of them. Batches vary, so a worker would grow for long.
_SMALL_CACHES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "32", "LRU_CACHE_CAPACITY": "32"}


class WorkerProcess:
    """One worker, which does one job at a time. Making it waits until the worker is ready."""

    def __init__(self, channel: Connection) -> None:
        self._channel = channel
        self._process = psutil.Process(channel.recv())  # which never signals another process that reuses the id
        self._size_at_birth = self._size()
        self._cpu_before_job: float = channel.recv()
        self._started = monotonic()

    @property
    def elapsed(self) -> float:
        """The seconds since its job began, not counting pauses."""
        return monotonic() - self._started

    def start(self, requests: list[RawRequest]) -> None:
        self._started = monotonic()
        self._channel.send(requests)

    def finishes_in(self, seconds: float) -> bool:
        """Wait at most so long, and return whether it has replied or has ended."""
        return self._channel.poll(seconds)

    def replies(self) -> list[RawReply]:
        message: tuple[list[RawReply], float] = self._channel.recv()
        replies, self._cpu_before_job = message
        return replies

    def cpu_seconds(self) -> float:
        """Return the CPU time that its job has had."""
        times = self._process.cpu_times()
        return float(times.user + times.system) - self._cpu_before_job

    def growth(self) -> float:
        """Return the megabytes of memory that it has gained since it was ready."""
        return (self._size() - self._size_at_birth) / _MEGABYTE

    def _size(self) -> int:
        """Return its bytes in memory, without the files that it maps, where the system tells those apart."""
        memory = self._process.memory_info()
        return int(memory.rss - getattr(memory, "shared", 0))

    def pause(self, seconds: float) -> None:
        paused = monotonic()
        self._process.suspend()
        sleep(seconds)
        self._process.resume()
        self._started += monotonic() - paused

    def kill(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self._process.kill()
        self._channel.close()


class WorkerPool:
    """Starts the template, waits until it has loaded the source, and lends out workers. Threads may share it.

    Attributes:
        outline: the operations and their description.

    Raises:
        RegrError: whatever loading the source raised.
    """

    def __init__(self, source: ServedSource, limits: ServingLimits) -> None:
        if os.name != "posix":
            raise DeclarationError("Serving needs Linux or macOS. On Windows, run it in WSL or in a container.")
        self._most_idle = limits.workers
        self._most_growth = _BLOATED_SHARE * limits.max_memory
        self._idle: list[WorkerProcess] = []
        self._lock = Lock()
        self._shared_folder = TemporaryDirectory(prefix="regr-serve-")
        self._control, their_end = Pipe()
        environment = _SMALL_CACHES | dict(os.environ) | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)}
        with their_end:
            self._template = start_process(
                "run_template", their_end, stdin=subprocess.DEVNULL, env=environment, process_group=0
            )
        try:
            self.outline = self._load(LoadingOrder(source, limits, Path(self._shared_folder.name)))
            self._idle = [self._new_worker() for _ in range(limits.workers)]
        except BaseException:
            self.close()
            raise

    @property
    def is_alive(self) -> bool:
        return self._template.poll() is None

    def take(self) -> WorkerProcess:
        """Return the worker that was busy last, whose caches are the warmest, or else a new one."""
        with self._lock:
            while self._idle:
                worker = self._idle.pop()
                if not worker.finishes_in(0):  # an idle worker sends nothing, so its channel stirs only at its end
                    return worker
                worker.kill()
        return self._new_worker()

    def give_back(self, worker: WorkerProcess) -> None:
        """Keep a worker for later, unless a large job or some cache has bloated it. Only its end undoes that."""
        if worker.growth() > self._most_growth:
            worker.kill()
            return
        with self._lock:
            self._idle.append(worker)
            if len(self._idle) > self._most_idle:
                self._idle.pop(0).kill()

    def close(self) -> None:
        """End the template and every worker, busy or not."""
        with self._lock:
            if self._control.closed:
                return
            self._control.close()  # at which the template ends the workers, waits for them and exits
            for worker in self._idle:
                worker.kill()
            self._idle.clear()
        with suppress(subprocess.TimeoutExpired):  # it may still be loading
            self._template.wait(_EXIT_SECONDS)
        if self._template.returncode != 0:
            with suppress(ProcessLookupError):
                os.killpg(self._template.pid, signal.SIGKILL)
            self._template.wait()
        self._shared_folder.cleanup()

    def _load(self, order: LoadingOrder) -> ServiceOutline:
        """Have the template load the source, and pass on its warnings and its error as if that had happened here."""
        self._control.send(order)
        try:
            loaded: ServiceOutline | Exception = self._control.recv()
        except EOFError:
            raise DeclarationError("The process that loads what is served has crashed. See its output above.") from None
        if isinstance(loaded, Exception):
            raise loaded
        for message in loaded.warnings:
            warnings.warn(message, stacklevel=1)
        return loaded

    def _new_worker(self) -> WorkerProcess:
        channel, their_end = Pipe()
        with their_end, self._lock:
            send_handle(self._control, their_end.fileno(), self._template.pid)
        return WorkerProcess(channel)
