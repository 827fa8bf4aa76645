"""Runs a plan's universes, side by side in other processes when that is faster."""

import multiprocessing
import os
import sys
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, BrokenExecutor, ProcessPoolExecutor, wait
from typing import Any

from .. import progress
from ..errors import UserError
from ..results import UniverseResult
from .backtest import Backtest, OnBar
from .forking import become_worker, can_fork
from .universe_errors import naming

_WORTH_FORKING_BARS = 300  # bars that would run beside the longest universe's; a fork costs about 50 of them
_POLL_SECONDS = 0.1

_inherited: tuple[list[Backtest], Any, Any]  # in a worker: the backtests, each one's bars done, a flag to stop


def run_all(backtests: list[Backtest]) -> list[UniverseResult]:
    """Each backtest's result, in order. It is the same however the work was shared out."""
    bars = [len(backtest.prices.dates) for backtest in backtests]
    # Only a forked worker pays: a new interpreter spends longer on imports than a universe takes to run.
    if can_fork() and (cores := len(os.sched_getaffinity(0))) > 1 and sum(bars) - max(bars) > _WORTH_FORKING_BARS:
        # One worker too many keeps every core busy to the end when the universes do not divide evenly.
        return _run_forked(
            backtests, min(len(backtests), cores + 1), lambda done: progress.report("Backtesting", done, sum(bars))
        )
    counter = iter(range(1, sys.maxsize))
    return [
        _run(backtest, lambda _: progress.report("Backtesting", next(counter), sum(bars))) for backtest in backtests
    ]


def _run(backtest: Backtest, on_bar: OnBar) -> UniverseResult:
    with naming(backtest.universe):
        return backtest.run(on_bar)


def _run_forked(backtests: list[Backtest], workers: int, report: Callable[[int], None]) -> list[UniverseResult]:
    context = multiprocessing.get_context("fork")
    done, stop = context.RawArray("q", len(backtests)), context.RawValue("b", False)
    with ProcessPoolExecutor(workers, context, _start_worker, (backtests, done, stop, os.getpid())) as pool:
        try:
            futures = [pool.submit(_work, at) for at in range(len(backtests))]
            while True:
                finished, running = wait(futures, _POLL_SECONDS, FIRST_EXCEPTION)
                results = [future.result() for future in futures if future in finished]
                report(sum(done))
                if not running:
                    return results
        except BrokenExecutor:
            raise UserError("a worker process died, most likely out of memory. Run fewer universes at once.") from None
        finally:
            stop.value = True


def _start_worker(backtests: list[Backtest], done: Any, stop: Any, parent: int) -> None:
    global _inherited
    _inherited = backtests, done, stop
    become_worker(parent)  # the parent hears Ctrl-C, and raises the flag


def _work(at: int) -> UniverseResult:
    backtests, done, stop = _inherited

    def on_bar(_: object) -> None:
        done[at] += 1
        if stop.value:
            raise KeyboardInterrupt

    return _run(backtests[at], on_bar)
