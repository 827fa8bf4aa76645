"""The base classes of strategies that trade a whole cross-section."""

import math
from typing import Any

import backtrader as bt
import numpy as np

from ..arrays import Floats, frozen
from ..config.run import check_params
from ..config.settings import ExecutionSettings, ModelSettings, PortfolioSettings, TradingSettings
from ..config.validation import Settings
from ..engine.attach import account_of
from ..errors import DataError, StrategyError
from . import portfolio
from .answers import ask, wrong_answer
from .market import Market
from .schedule import Schedule
from .window import Window

_TIES_CHECKED_EVERY = 7


class PortfolioStrategy(bt.Strategy):  # type: ignore[misc]
    """A strategy that sets its own weights: subclass it and write `weights`.

    Weights chosen at one close are sized at that close and filled on the next bar. A subclass may have
    its own `__init__` and `start`, and need not call ours.

    Params:
        Those of `ModelSettings` and `TradingSettings`; and `fill`, for a Cerebro that is your own.
    """

    params = ModelSettings.defaults() | TradingSettings.defaults() | {"fill": None}
    settings: tuple[type[Settings], ...] = (ModelSettings, TradingSettings)
    """What the params are checked against. A subclass may add a group of its own."""

    _bars_seen: int | None = None

    def __init__(self, **unknown: Any) -> None:
        check_params(unknown, self.p._getpairs(), ())

    def weights(self, window: Window) -> Any:
        """(eligible,) the fraction of equity to hold in each of `window.symbols`, negative for short."""
        raise StrategyError(f"{type(self).__name__} needs a method weights(self, window).")

    def prenext(self) -> None:
        """Backtrader holds `next` back until the last feed has started, which late listings must not do."""
        self.next()

    def next(self) -> None:
        """Once a date, when its bar is whole: rebalance if that is due, and otherwise hold."""
        if self._bars_seen is None:
            self._set_up()
        if self._account.sync() == self._bars_seen:
            return
        self._bars_seen = self._account.bars
        window = self._market.window()
        if window is None or self._account.statement.ruined:
            return
        self._observe(window)
        if not self._schedule.is_due(window.date):
            self._account.hold()
            return
        target = np.zeros(len(self._account.symbols))
        target[window.columns] = self._decide(window)
        if self._trading.max_weight is not None:
            target = target.clip(-self._trading.max_weight, self._trading.max_weight)
        self._account.go_to(target * (1 - self._trading.cash_buffer) if self._trading.cash_buffer else target)

    def stop(self) -> None:
        """A run that could never trade is an error, not a flat line."""
        if self._bars_seen is not None and self._bars_seen < self.p.lookback:
            raise too_few_bars(self._bars_seen, self.p.lookback)
        if self._bars_seen is not None:
            self._check_breadth()

    def _set_up(self) -> None:
        if sum(isinstance(strategy, PortfolioStrategy) for strategy in self.cerebro.runningstrats) > 1:
            raise StrategyError("strategies in one Cerebro share its broker's positions. Give each its own Cerebro.")
        params = self.p._getkwargs()
        for group in self.settings:
            group.pick(params)
        model, self._trading = ModelSettings.pick(params), TradingSettings.pick(params)
        self._account = account_of(self)
        self._account.adopt(model.max_move, self.p.fill and ExecutionSettings.parse({"fill": self.p.fill}).fill)
        self._market = Market.of(self, model)
        self._schedule = Schedule(self._trading.rebalance)
        self._bars_seen = self._most_eligible = 0

    def _observe(self, window: Window) -> None:
        self._most_eligible = max(self._most_eligible, len(window))

    def _decide(self, window: Window) -> Floats:
        weights = ask(self.weights, window, self._account.symbols, if_absent=0) if window else np.empty(0)
        if np.count_nonzero(np.isfinite(weights)) < len(weights):
            raise wrong_answer(self.weights, window, "NaN or infinity (write 0 to leave a symbol out)")
        return weights

    def _check_breadth(self) -> None:
        if not self._most_eligible:
            raise DataError(
                "no symbol was eligible on any bar. Check the members, min_coverage, and that these are prices."
            )


class RankingStrategy(PortfolioStrategy):
    """A strategy that buys its highest scores and shorts its lowest: subclass it and write `score`.

    `score` is called on every bar that has a window, whether or not the bar rebalances.

    Params:
        Those of `PortfolioSettings` as well.

    Attributes:
        scores: (eligible,) today's, with `direction` applied.
    """

    params = PortfolioSettings.defaults()
    settings: tuple[type[Settings], ...] = (ModelSettings, PortfolioSettings)

    _decisions = _tied = 0

    def score(self, window: Window) -> Any:
        """(eligible,) one number for each of `window.symbols`. NaN leaves a symbol out."""
        raise StrategyError(f"{type(self).__name__} needs a method score(self, window).")

    def weights(self, window: Window) -> Floats:
        """Today's scores put through the portfolio rules."""
        sides_before = self._sides_before[window.columns] if self._has_memory else None
        longs, shorts = portfolio.select(self.scores, sides_before, self._rules)
        if self._has_memory:
            self._sides[window.columns[longs]], self._sides[window.columns[shorts]] = 1, -1
        if self._decisions % _TIES_CHECKED_EVERY == 0:
            self._tied += portfolio.cuts_a_tie(self.scores, longs, shorts)
        self._decisions += 1
        weights = portfolio.weigh(longs, shorts, self.scores, window, self._rules)
        if self._rules.neutralize and weights.any():
            return portfolio.neutralize(weights, np.concatenate([longs, shorts]), window, self._rules.neutralize)
        return weights

    def tied_share(self) -> float:
        """Roughly the share of decisions in which the order of the symbols settled a pick."""
        return self._tied / max(math.ceil(self._decisions / _TIES_CHECKED_EVERY), 1)

    def _set_up(self) -> None:
        super()._set_up()
        self._rules = PortfolioSettings.pick(self.p._getkwargs()).check()
        self._market.reserve(self._rules.neutralize)
        self._sides = np.zeros(len(self._account.symbols))
        self._has_memory = portfolio.has_memory(self._rules)
        self._most_scored = 0

    def _observe(self, window: Window) -> None:
        super()._observe(window)
        scores = ask(self.score, window, self._account.symbols, if_absent=np.nan) if window else np.empty(0)
        if self._rules.weighting == "score" and np.isinf(scores).any():
            raise wrong_answer(self.score, window, "infinity, which `weighting: score` cannot weigh")
        self.scores = frozen(scores.copy() if self._rules.direction == 1 else -scores)
        if self._most_scored < len(scores):
            self._most_scored = max(self._most_scored, len(scores) - int(np.count_nonzero(np.isnan(scores))))

    def _decide(self, window: Window) -> Floats:
        if self._has_memory:
            self._sides_before, self._sides = self._sides, np.zeros(len(self._sides))
        return super()._decide(window)

    def _check_breadth(self) -> None:
        super()._check_breadth()
        most, needed, top_n = self._most_scored, portfolio.names_needed(self._rules), self._rules.top_n
        if most < needed:
            kind = "eligible symbols" if most == self._most_eligible else "symbols with a score that is not NaN"
            largest = most * top_n // needed
            remedy = f"Set top_n to {largest} or less, or add symbols" if largest else "Add symbols"
            raise DataError(
                f"top_n is {top_n}, which needs {needed} {kind}, but no bar had more than {most}. {remedy}."
            )


def too_few_bars(bars: int, lookback: int) -> DataError:
    """The error for a history that never fills the window."""
    return DataError(
        f"there are {bars} bars, too few for a lookback of {lookback}. Give more history, or lower strategy.lookback."
    )
