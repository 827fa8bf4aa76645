"""Equity, costs, exposures, targets and trades."""

import datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pca_strategies.arrays import Floats, Indices
from pca_strategies.engine.cost_free import CostFreeTwin
from pca_strategies.engine.events import Event
from pca_strategies.engine.statement import Fills
from pca_strategies.strategies.market import REASONS
from pca_strategies.strategies.window import Window

from .base import DailyAnalyzer, timestamps


class _Day(NamedTuple):
    equity: float
    unit_pnl: float
    pnl: float
    commission: float
    slippage: float
    borrow_fee: float
    traded_value: float
    long_value: float
    short_value: float
    equity_before_costs: float
    eligible: int
    benchmark_return: float


class PnL(DailyAnalyzer):
    """Records the tables `daily`, `weights`, `fills` and `events`, which docs/run-folder.md describes."""

    def start(self) -> None:
        """Begin flat."""
        super().start()
        self._starting_equity = self.account.statement.equity
        self._twin = CostFreeTwin(self.account)
        self._listed = np.zeros(len(self.account.symbols), dtype=bool)
        self._standing = self._earning = np.zeros(len(self.account.symbols))
        self._pnl = np.zeros(len(self.account.symbols))
        self._dates: list[datetime.date] = []
        self._days: list[_Day] = []
        self._targets: list[tuple[datetime.date, Indices, Floats]] = []
        self._fills: list[tuple[datetime.date, Indices, Floats, Floats, Floats]] = []
        self._events: list[Event] = []

    def notify_order(self, order: Any) -> None:
        """An ordinary strategy's fills reach the account this way."""
        self.account.note(order)

    def record(self, window: Window | None) -> None:
        """Note today's statement."""
        quotes, statement = self.account.quotes, self.account.statement
        self._pnl += (pnl := self.account.pnl_by_symbol())
        self._dates.append(quotes.date)
        self._days.append(
            _Day(
                equity=statement.equity,
                unit_pnl=self._unit_pnl(),
                pnl=pnl.sum(),
                commission=statement.commission,
                slippage=statement.slippage,
                borrow_fee=statement.borrow_fee,
                traded_value=statement.fills.traded_value,
                long_value=np.maximum(statement.shares, 0).dot(quotes.mark),
                short_value=abs(np.minimum(statement.shares, 0).dot(quotes.mark)),
                equity_before_costs=self._twin.follow(),
                eligible=len(window or ()),
                benchmark_return=self._universe_return(),
            )
        )
        self._record_trades()
        self._events += quotes.events(self.account.previous.shares) + statement.close_outs

    def _unit_pnl(self) -> float:
        """Σ sign(weight[t-2]) · r[t], over the symbols that could be traded on t-1."""
        quotes = self.account.quotes
        earned = float(self._earning.dot(quotes.returns))
        self._earning = self._standing * quotes.priced
        self._standing = self.account.picks
        return earned

    def _universe_return(self) -> float:
        """The mean return of the members that were listed at the previous close, across gaps as a holder has it."""
        quotes, members, was_listed = self.account.quotes, self.account.bar.members, self._listed
        listed = (quotes.mark > 0) & (quotes.bars_unpriced < self.account.execution.delist_after)
        self._listed = listed if members is None else listed & members
        return float(quotes.returns.dot(was_listed)) / max(int(np.count_nonzero(was_listed)), 1)

    def _record_trades(self) -> None:
        date, statement = self.account.bar.date, self.account.statement
        if self.account.decided_on == date:
            chosen = self.account.target.nonzero()[0]
            self._targets.append((date, chosen, self.account.target[chosen]))
        self._fills.append((date, *statement.fills, statement.cost_of_each_fill()))
        for event in statement.close_outs:
            if event.kind != "resumed":
                forced = Fills(np.array([event.column]), np.array([-event.shares]), np.array([event.price]))
                self._fills.append((date, *forced, np.zeros(1)))

    def tables(self) -> dict[str, pd.DataFrame]:
        """Those tables, and `by_symbol`: PnL before costs, and the bars on which each rule kept it out."""
        events = [(event.date, *([value] for value in event[1:])) for event in self._events]
        reasons = {f"ineligible_{why}": bars for why, bars in zip(REASONS, self.market.ineligible, strict=True)}
        return {
            "daily": self._daily(),
            "by_symbol": pd.DataFrame({"symbol": self.account.symbols, "pnl": self._pnl, **reasons}),
            "weights": self.symbol_table(self._targets, "weight"),
            "fills": self.symbol_table(self._fills, "shares", "price", "cost"),
            "events": self.symbol_table(events, "event", "price", "reference", "shares", "amount").astype(
                {"event": "str"}
            ),
        }

    def _daily(self) -> pd.DataFrame:
        days = pd.DataFrame(self._days, columns=_Day._fields)
        previous = days["equity"].shift(fill_value=self._starting_equity)
        solvent = days["equity"].where(days["equity"] > 0)
        long, short = days.pop("long_value") / solvent, days.pop("short_value") / solvent
        days.insert(0, "date", timestamps(self._dates))
        days.insert(2, "costs", days["commission"] + days["slippage"] + days["borrow_fee"])
        return days.assign(
            **{"return": days["equity"] / previous.where(previous > 0) - 1},
            turnover=days["traded_value"] / solvent,
            long_exposure=long,
            short_exposure=short,
            gross_exposure=long + short,
            net_exposure=long - short,
        )
