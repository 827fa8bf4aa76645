"""Workers on this machine, by way of joblib's process executor.

Each worker is an executor of its own. In `joblib.Parallel` a task cannot choose the worker that has its fits,
and one death ends every task without telling which caused it.
"""

import faulthandler
import gc
import multiprocessing
import os
import pickle
import re
import sys
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import joblib
from joblib.externals import loky

from ..errors import ConfigError, UserError
from ..research.forking import become_worker, can_fork, can_have_workers
from .dispatch import Pool, WorkerLostError
from .trial import Job, Outcome, Workshop
from .user_code import pickled

_workshop: Workshop  # in a worker


def local_pool(workshop: Workshop, workers: int | None) -> Pool:
    """`workers` processes, or one for each core."""
    if workers is not None and workers < 1:
        raise ConfigError(f"workers must be at least 1, but got {workers}.")
    return _Processes(workshop, workers or joblib.cpu_count()) if can_have_workers() else _ThisProcess(workshop)


class _Processes:
    def __init__(self, workshop: Workshop, workers: int) -> None:
        self._context = multiprocessing.get_context("fork") if can_fork() else None
        self._workshop = workshop if self._context else pickled(workshop)
        self._names = [str(number) for number in range(workers)]
        self._executors: dict[str, Any] = {}

    def workers(self) -> list[str]:
        return self._names

    def submit(self, worker: str, job: Job) -> Future[Outcome]:
        try:
            inner = self._executors[worker].submit(_run, job)
        except (KeyError, BrokenExecutor):  # it has not been started, or has died
            start = {"initializer": _start, "initargs": (self._workshop, os.getpid())}
            try:
                self._executors[worker] = loky.ProcessPoolExecutor(1, context=self._context, **start)
                inner = self._executors[worker].submit(_run, job)
            except OSError as error:
                raise UserError(f"cannot start a worker: {error.strerror}. Resume with fewer --workers.") from None
        inner.add_done_callback(partial(_pass_on, outer := Future[Outcome]()))
        return outer

    def close(self) -> None:
        for executor in self._executors.values():
            executor.shutdown(kill_workers=True)


def _pass_on(outer: Future[Outcome], inner: Future[Outcome]) -> None:
    error = inner.exception()
    if isinstance(error, BrokenExecutor):
        ending = re.search(r"\{(\w+\(-?\d+\))\}", str(error))
        how = f" with {ending[1]}" if ending else ""
        error = WorkerLostError(f"the process ended{how}{', as when memory runs out' * ('SIGKILL' in how)}")
    outer.set_exception(error) if error else outer.set_result(inner.result())


def _start(workshop: Workshop | bytes, parent: int) -> None:
    global _workshop
    become_worker(parent)
    _workshop = pickle.loads(workshop) if isinstance(workshop, bytes) else workshop
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize  # or it takes a large family's fits for a leak
    with suppress(OSError):
        faulthandler.enable(2)  # or loky does, on a `sys.stderr` that in a notebook is no file
    gc.freeze()  # so that collecting after each trial neither searches nor copies what was inherited


def _run(job: Job) -> Outcome:
    return _workshop.run(job)


class _ThisProcess:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop, self._thread = workshop, ThreadPoolExecutor(1)

    def workers(self) -> list[str]:
        return ["this process"]

    def submit(self, worker: str, job: Job) -> Future[Outcome]:
        return self._thread.submit(self._workshop.run, job)

    def close(self) -> None:
        self._thread.shutdown()
