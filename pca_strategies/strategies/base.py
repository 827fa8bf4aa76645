"""The base classes of strategies that trade a whole cross-section."""

from typing import Any

import backtrader as bt
import numpy as np

from ..arrays import Floats
from ..config.run import check_params
from ..config.settings import ModelSettings, PortfolioSettings
from ..engine.attach import account_of
from ..errors import DataError
from .market import Market
from .window import Window


class PortfolioStrategy(bt.Strategy):  # type: ignore[misc]
    """A strategy that sets its own weights: subclass it and write `weights`.

    Weights chosen at one close are sized at that close and filled on the next bar.
    """

    params = ModelSettings.defaults()

    def __init__(self, **unknown: Any) -> None:
        check_params(unknown, self.p._getpairs(), ())

    def weights(self, window: Window) -> Floats:
        """(eligible,) the fraction of equity to hold in each of `window.symbols`, negative for short."""
        raise NotImplementedError

    def start(self) -> None:
        """Check the params, and join the analyzers' market."""
        self._account = account_of(self)
        self._market = Market.of(self, ModelSettings.pick(self.p._getkwargs()))
        self._most_eligible = 0

    def next(self) -> None:
        """Take in today's bar and decide."""
        window = self._market.window()
        if window is None or self._account.statement.ruined:
            return
        self._most_eligible = max(self._most_eligible, len(window))
        target = np.zeros(len(self._account.symbols))
        if window:
            target[window.columns] = self.weights(window)
        self._account.go_to(target)


class RankingStrategy(PortfolioStrategy):
    """A strategy that buys its highest scores and shorts its lowest: subclass it and write `score`."""

    params = PortfolioSettings.defaults()

    def score(self, window: Window) -> Floats:
        """(eligible,) one number for each of `window.symbols`."""
        raise NotImplementedError

    def start(self) -> None:
        """Check the portfolio rules too."""
        super().start()
        self._rules = PortfolioSettings.pick(self.p._getkwargs())

    def weights(self, window: Window) -> Floats:
        """Equal weights on the `top_n` at each end, with ties in symbol order. Flat if there are too few."""
        top_n, weights = self._rules.top_n, np.zeros(len(window))
        if len(window) >= 2 * top_n:
            ascending = np.argsort(self.score(window), kind="stable")
            weights[ascending[-top_n:]] = self._rules.gross / (2 * top_n)
            weights[ascending[:top_n]] = -self._rules.gross / (2 * top_n)
        return weights

    def stop(self) -> None:
        """A run that could never fill its places is an error, not a flat line."""
        most, top_n = self._most_eligible, self._rules.top_n
        if most < 2 * top_n:
            remedy = f"Set top_n to {most // 2} or less" if most > 1 else "Check the prices and min_coverage"
            raise DataError(
                f"top_n is {top_n}, which needs {2 * top_n} eligible symbols, but no bar had more than "
                f"{most}. {remedy}, or add symbols."
            )
