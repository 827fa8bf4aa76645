"""Worker processes on this machine, for a run's universes and for a sweep's trials.

Each worker is a joblib executor of its own. In `joblib.Parallel` a task cannot choose the worker that has its fits,
and one death ends every task without telling which caused it.
"""

import faulthandler
import gc
import multiprocessing
import os
import pickle
import re
import signal
import sys
import threading
import time
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from .errors import ConfigError, UserError

_WATCH_SECONDS = 0.5


class Runner(Protocol):
    """Each worker has a copy of its own, which it keeps from one job to the next."""

    def run(self, job: Any) -> Any: ...


class WorkerLostError(Exception):
    """A worker ended in the middle of a job. The message says how."""


def can_fork() -> bool:
    """Whether a worker can start as a copy of this process, which spares it a second of imports."""
    return sys.platform == "linux" and _can_have_workers()  # elsewhere, system libraries do not survive a fork


def _can_have_workers() -> bool:
    """A daemon, such as a worker of a `multiprocessing.Pool`, may not start processes."""
    return not multiprocessing.current_process().daemon


def cores() -> int:
    """Those that this process may use."""
    import joblib

    return int(joblib.cpu_count())


class LocalPool:
    """`workers` processes, or one for each core. Where none may be started, jobs run in this one."""

    def __init__(self, runner: Runner, workers: int | None) -> None:
        if workers is not None and workers < 1:
            raise ConfigError(f"workers must be at least 1, but got {workers}.")
        self._runner = runner
        self._thread = None if _can_have_workers() else ThreadPoolExecutor(1)
        self._names = [str(number) for number in range(1 if self._thread else workers or cores())]
        self._executors: dict[str, Any] = {}

    def workers(self) -> list[str]:
        """Their names. One that dies is started again under the same name."""
        return self._names

    def submit(self, worker: str, job: Any) -> Future[Any]:
        """Start `job` on that worker. The future raises `WorkerLostError` if it dies."""
        if self._thread:
            return self._thread.submit(self._runner.run, job)
        try:
            inner = self._executors[worker].submit(_run, job)
        except (KeyError, BrokenExecutor):  # it has not been started, or has died
            try:
                self._executors[worker] = self._new_executor()
                inner = self._executors[worker].submit(_run, job)
            except OSError as error:
                raise UserError(f"cannot start a worker: {error.strerror}. Try again with fewer.") from None
        inner.add_done_callback(partial(_pass_on, outer := Future[Any]()))
        return outer

    def _new_executor(self) -> Any:
        from joblib.externals import loky

        from .pickling import pickled

        context = multiprocessing.get_context("fork") if can_fork() else None
        arguments = self._runner if context else pickled(self._runner), os.getpid()
        return loky.ProcessPoolExecutor(1, context=context, initializer=_start, initargs=arguments)

    def close(self) -> None:
        """Stop whatever is running."""
        if self._thread:
            self._thread.shutdown()
        for executor in self._executors.values():
            executor.shutdown(kill_workers=True)


def _pass_on(outer: Future[Any], inner: Future[Any]) -> None:
    error = inner.exception()
    if isinstance(error, BrokenExecutor):
        ending = re.search(r"\{(\w+\(-?\d+\))\}", str(error))
        how = f" with {ending[1]}" if ending else ""
        error = WorkerLostError(f"the process ended{how}{', as when memory runs out' if 'SIGKILL' in how else ''}")
    if error:
        outer.set_exception(error)
    else:
        outer.set_result(inner.result())


_runner: Runner  # in a worker


def _start(runner: Runner | bytes, parent: int) -> None:
    from joblib.externals import loky

    global _runner
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if os.name == "posix":  # Windows never tells an orphan that it is one
        threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    _runner = pickle.loads(runner) if isinstance(runner, bytes) else runner
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize  # or it takes a large cache of fits for a leak
    with suppress(OSError):
        faulthandler.enable(2)  # or loky does, on a `sys.stderr` that in a notebook is no file
    gc.freeze()  # so that collecting after each job neither searches nor copies what was inherited


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    os._exit(1)


def _run(job: Any) -> Any:
    return _runner.run(job)
