"""A ranking strategy's scores."""

import datetime

import numpy as np
import pandas as pd

from pca_strategies.arrays import Floats, Indices
from pca_strategies.errors import StrategyError
from pca_strategies.strategies.base import RankingStrategy
from pca_strategies.strategies.window import Window

from .base import DailyAnalyzer


class Scores(DailyAnalyzer):
    """Records the table `scores`: date, symbol and score, with `direction` applied and NaN left out."""

    def start(self) -> None:
        """Begin with nothing recorded."""
        super().start()
        if not isinstance(self.strategy, RankingStrategy):
            raise StrategyError("only a RankingStrategy has scores. Remove the analyzer `scores`.")
        self._days: list[tuple[datetime.date, Indices, Floats]] = []

    def record(self, window: Window | None) -> None:
        """Note today's scores."""
        if window and not self.account.statement.ruined:
            scored = ~np.isnan(self.strategy.scores)
            self._days.append((window.date, window.columns[scored], self.strategy.scores[scored]))

    def tables(self) -> dict[str, pd.DataFrame]:
        """The one table."""
        return {"scores": self.symbol_table(self._days, "score")}
