"""The base classes of strategies that trade a whole cross-section."""

from typing import Any

import backtrader as bt
import numpy as np

from ..arrays import Floats, Indices, frozen
from ..config.run import check_params
from ..config.settings import ExecutionSettings, ModelSettings, PortfolioSettings, TradingSettings
from ..config.validation import Settings
from ..engine.attach import account_of
from ..errors import DataError, StrategyError, some_of
from ..portfolio.ranked import RankedPortfolio
from ..portfolio.schedule import Schedule
from .answers import ask_scores, ask_weights, wrong_answer
from .market import Market
from .window import Window


class PortfolioStrategy(bt.Strategy):  # type: ignore[misc]
    """A strategy that sets its own weights: subclass it and write `weights`.

    Weights chosen at one close are sized at that close and filled as `fill` says. A subclass may have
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
        if self._account.first_decided_on is None and not self._can_start(window):
            return
        if self._schedule.is_due(window.date):
            self._account.go_to(self._target(window))
        else:
            self._account.hold()

    def stop(self) -> None:
        """A run that could never trade is an error, not a flat line."""
        if self._bars_seen is not None and self._bars_seen < self.p.lookback:
            raise too_few_bars(self._bars_seen, self.p.lookback)
        if self._bars_seen is not None and self._account.first_decided_on is None:
            raise DataError(self._why_never_started())

    def run_warnings(self) -> list[str]:
        """What a reader of the finished run should know of how its weights were treated."""
        if self._bars_seen is None or not self._passed_over:
            return []
        symbols = some_of(self._account.symbols[sorted(self._passed_over)])
        return [f"Weights were left in cash while their symbols were not members, or had no price: {symbols}."]

    def _set_up(self) -> None:
        if sum(isinstance(strategy, PortfolioStrategy) for strategy in self.cerebro.runningstrats) > 1:
            raise StrategyError("strategies in one Cerebro share its broker's positions. Give each its own Cerebro.")
        params = self.p._getkwargs()
        for group in self.settings:
            group.pick(params)
        model, self._trading = ModelSettings.pick(params), TradingSettings.pick(params)
        self._account = account_of(self)
        self._account.adopt(self, model.max_move, ExecutionSettings.parse({"fill": self.p.fill}).fill)
        self._market = Market.of(self, model)
        self._schedule = Schedule(self._trading.rebalance)
        self._passed_over: set[int] = set()
        self._bars_seen = self._most_eligible = 0

    def _observe(self, window: Window) -> None:
        self._most_eligible = max(self._most_eligible, len(window))

    def _can_start(self, window: Window) -> bool:
        return len(window) > 0

    def _why_never_started(self) -> str:
        return "no symbol was eligible on any bar. Check the members, min_coverage, and that these are prices."

    def _target(self, window: Window) -> Floats:
        """(symbols,) the answer of `weights`, within the limits."""
        account, cap, buffer = self._account, self._trading.max_weight, self._trading.cash_buffer
        if not window:
            return np.zeros(len(account.symbols))
        target = ask_weights(self.weights, window, account.symbols)
        answer, held = target[window.columns], account.held_weights
        if np.count_nonzero(target) > np.count_nonzero(answer):
            self._screen_ineligible(target, np.setdiff1d(target.nonzero()[0], window.columns), held)
        elif answer.tobytes() == held[window.columns].tobytes() and answer.any():
            # `window.held` cannot name a holding that is not eligible today, but to return it is to keep them all.
            target = held.copy() if account.bar.members is None else np.where(account.bar.members, held, 0.0)
        if cap is not None:
            target = target.clip(-cap, cap)
        return np.where(target == held, held, target * (1 - buffer)) if buffer else target

    def _screen_ineligible(self, target: Floats, columns: Indices, held: Floats) -> None:
        """A weight on a symbol outside the window stands if that is a member with a price to size an order by."""
        quotes, members = self._account.quotes, self._account.bar.members
        for column in columns.tolist():
            is_member = members is None or members[column]
            if is_member and quotes.last_real[column] != quotes.mark[column]:  # its last price is in doubt
                target[column] = held[column]
            elif not (
                is_member and quotes.mark[column] and quotes.bars_unpriced[column] <= self._market.screen.max_gap
            ):
                target[column] = 0
                self._passed_over.add(column)


class RankingStrategy(PortfolioStrategy):
    """A strategy that buys its highest scores and shorts its lowest: subclass it and write `score`.

    `score` is called on every bar that has a window, whether or not the bar rebalances.

    Params:
        Those of `PortfolioSettings` as well.

    Attributes:
        scores: (eligible,) today's, with `direction` applied.
        scored_window: the window that they were made on.
    """

    params = PortfolioSettings.defaults()
    settings: tuple[type[Settings], ...] = (ModelSettings, PortfolioSettings)

    scored_window: Window | None = None

    def score(self, window: Window) -> Any:
        """(eligible,) one number for each of `window.symbols`. NaN leaves a symbol out."""
        raise StrategyError(f"{type(self).__name__} needs a method score(self, window).")

    def weights(self, window: Window) -> Floats:
        """Today's scores put through the portfolio rules."""
        return self._constructor.weights(self.scores, window)

    def run_warnings(self) -> list[str]:
        """With those of the portfolio rules."""
        return [] if self._bars_seen is None else super().run_warnings() + self._constructor.warnings()

    def _set_up(self) -> None:
        super()._set_up()
        self._rules = PortfolioSettings.pick(self.p._getkwargs()).check()
        self._constructor = RankedPortfolio(self._rules)
        self._market.reserve(self._rules.neutralize)
        self._most_scored = 0

    def _observe(self, window: Window) -> None:
        super()._observe(window)
        scores = ask_scores(self.score, window, self._account.symbols) if window else np.empty(0)
        if self._rules.weighting == "score" and np.isinf(scores).any():
            raise wrong_answer(self.score, window, "infinity, which `weighting: score` cannot weigh")
        self.scores, self.scored_window = frozen(scores.copy() if self._rules.direction == 1 else -scores), window

    def _can_start(self, window: Window) -> bool:
        self._most_scored = max(self._most_scored, int(np.count_nonzero(~np.isnan(self.scores))))
        return self._constructor.can_start(self.scores)

    def _why_never_started(self) -> str:
        if not self._most_eligible:
            return super()._why_never_started()
        return self._constructor.why_never_started(self._most_scored, self._most_eligible)


def too_few_bars(bars: int, lookback: int) -> DataError:
    """The error for a history that never fills the window."""
    return DataError(
        f"there are {bars} bars, too few for a lookback of {lookback}. Give more history, or lower strategy.lookback."
    )
