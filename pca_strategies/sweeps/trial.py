"""One trial, as a worker runs it."""

import gc
import time
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arrays import Floats
from ..config.run import Plugin
from ..config.settings import ModelSettings
from ..data.universe import LoadedUniverse, UniverseSource
from ..errors import JumpsError, UserError
from ..model.threads import OneBlasThread
from ..research.backtest import Backtest
from ..research.data_facts import FaultEffects
from ..research.plan import Plan
from ..research.statistics import trading_period
from ..strategies.shared_work import SharedWork
from .user_code import UserCode

_RECORDER = "pca_strategies.analyzers.handovers:Handovers"

SHARED_BYTES = 1_000_000_000
"""The most that a worker keeps of a family's bars and fits. What does not fit is worked out by each trial."""


@dataclass(frozen=True)
class Job:
    """One trial, with the `model` and the `reserved` components of its family."""

    trial: int
    universe: str
    plan: Plan
    model: ModelSettings
    reserved: int


@dataclass(frozen=True)
class Outcome:
    """All that is kept of a trial. One that failed has only its `error`.

    Attributes:
        statistics: as a run has them, with `first_decision` in days since 1970.
        returns: (days,) from the day after it was ready to the universe's last. Ruin is -1, and 0 follows.
        books: what `unpack_books` reads.
        question: set if the user must say what some jumps are, which stops the whole sweep.
        seconds: how long it took.
    """

    trial: int
    error: str = ""
    statistics: dict[str, float] = field(default_factory=dict)
    returns: Floats = field(default_factory=lambda: np.empty(0))
    books: bytes = b""
    question: JumpsError | None = None
    seconds: float = 0.0

    def unpack_books(self, switches: int, symbols: int) -> Floats:
        """Its `Handovers.books`: a row for each bar that a walk-forward might switch trials on."""
        return np.frombuffer(zlib.decompress(self.books), "<f4").reshape(switches, 2 * symbols + 1).astype(float)


@dataclass(eq=False)
class Workshop:
    """What a worker is given once, and what it keeps from one trial to the next.

    Attributes:
        switches: for each universe, the bars that a walk-forward might switch on, counted back from the last, 0.
    """

    sources: Mapping[str, UniverseSource]
    switches: Mapping[str, range]
    code: UserCode
    _family: tuple[object, LoadedUniverse, SharedWork] | None = None

    def run(self, job: Job) -> Outcome:
        """The trial's outcome, whether or not it fails."""
        began = time.perf_counter()
        try:
            with self.code.in_use(), OneBlasThread():
                kept = self._backtest(job)
        except JumpsError as error:
            return Outcome(
                job.trial, str(error), question=JumpsError(f"universe {job.universe}: {error}", error.listing)
            )
        except (Exception, SystemExit) as error:
            return Outcome(job.trial, str(error) if isinstance(error, UserError) else repr(error))
        finally:
            gc.collect()  # a Cerebro is full of cycles, and its arrays are too few objects to prompt a collection
        return Outcome(job.trial, **kept, seconds=time.perf_counter() - began)

    def _backtest(self, job: Job) -> dict[str, Any]:
        if not self._family or self._family[0] != (job.universe, job.model) or not self._family[2].intact:
            self._family = None  # frees the last family's fits first
            data = self.sources[job.universe].bars_for(job.model.lookback, job.model.max_move)
            shared = SharedWork(job.model, job.reserved, data.prices.closes.size, SHARED_BYTES)
            self._family = (job.universe, job.model), data, shared
        _, data, shared = self._family
        backtest, bars = Backtest(job.plan, job.universe, data), len(data.prices.dates)
        back = self.switches[job.universe]
        recorder = Plugin.parse(
            {"name": _RECORDER, "bars": range(bars - 1 - back.start, bars - 1 - back.stop, -back.step)}
        )
        record = backtest.play([recorder], shared=shared).analyzers[0]
        daily = record.get_analysis()["daily"]
        first, statistics = backtest.statistics(record.strategy, daily)
        ready, faults = (
            job.plan.kind.first_ready(backtest, record.strategy, daily),
            FaultEffects.of(record.events, record.account),
        )
        returns = np.zeros(bars - ready - 1)  # a strategy may stop its Cerebro early
        earned = trading_period(daily, ready)["return"].to_numpy()[1:]
        returns[: len(earned)] = earned.clip(min=-1)
        first_decision = float(data.prices.dates[first].astype(int))
        return {
            "statistics": statistics.figures() | vars(faults) | {"first_decision": first_decision},
            "returns": returns,
            "books": zlib.compress(record.books.tobytes(), 1),
        }
