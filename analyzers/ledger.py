"""The least record from which a backtest can be judged."""

import datetime

import numpy as np
import pandas as pd

from pca_strategies.engine.cost_free import CostFreeTwin
from pca_strategies.strategies.window import Window

from .base import DailyAnalyzer, timestamps

_COLUMNS = ("equity", "unit_pnl", "commission", "slippage", "borrow_fee", "traded_value", "equity_before_costs")


class Ledger(DailyAnalyzer):
    """Records the table `daily`, with only its columns of equity and costs."""

    def start(self) -> None:
        """Begin flat."""
        super().start()
        self._starting_equity = self.account.statement.equity
        self._twin = CostFreeTwin(self.account)
        self._standing, self._earning = np.zeros((2, len(self.account.symbols)))
        self._dates: list[datetime.date] = []
        self._days: list[tuple[float, ...]] = []

    def record(self, window: Window | None) -> None:
        """Note today's statement."""
        today = self.account.statement
        costs = today.commission, today.slippage, today.borrow_fee
        self._dates.append(self.account.bar.date)
        self._days.append((today.equity, self._unit_pnl(), *costs, today.traded_value, self._twin.follow()))

    def _unit_pnl(self) -> float:
        """Σ sign(weight[t-2]) · r[t], over the symbols that could be traded on t-1."""
        quotes = self.account.quotes
        earned = float(self._earning.dot(quotes.returns))
        self._earning = self._standing
        self._earning[quotes.unpriced] = 0
        self._standing = self.account.picks
        return earned

    def tables(self) -> dict[str, pd.DataFrame]:
        """The one table."""
        days = dict(zip(_COLUMNS, np.reshape(self._days, (-1, len(_COLUMNS))).T, strict=True))
        equity = days.pop("equity")
        solvent = np.where(equity > 0, equity, np.nan)
        costs = days["commission"] + days["slippage"] + days["borrow_fee"]
        rates = {
            "return": equity / np.append(self._starting_equity, solvent)[:-1] - 1,
            "turnover": days["traded_value"] / solvent,
        }
        return {
            "daily": pd.DataFrame({"date": timestamps(self._dates), "equity": equity, "costs": costs} | days | rates)
        }
