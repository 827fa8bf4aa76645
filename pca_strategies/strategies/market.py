"""The window and the model that a strategy shares with its analyzers, so that each bar is fitted once."""

from functools import partial

import backtrader as bt
import numpy as np

from ..arrays import Floats, Indices
from ..config.settings import ModelSettings
from ..data.prices import Bar
from ..engine.account import Account
from ..engine.attach import account_of
from ..errors import DataError
from ..model.factors import FactorModel
from ..model.history import RULES, History
from ..model.liquidity import Liquidity
from ..model.rolling import RollingPCA
from ..model.tracking import Tracked, Tracker
from ..model.trail import Trail
from .window import Window

REASONS = ("not_member", *RULES, "price_or_volume")


class Market:
    """Follows an account's bars through one set of model settings.

    Attributes:
        ineligible: (reasons, symbols) on how many bars each of `REASONS` was the first to keep a symbol out.
    """

    def __init__(self, account: Account, settings: ModelSettings) -> None:
        self.settings = settings
        self.ineligible = np.zeros((len(REASONS), len(account.symbols)), dtype=np.intp)
        self._nobody = np.zeros(len(account.symbols), dtype=bool)
        self._account = account
        self._history = History(account.earlier_close, settings.lookback, settings.min_coverage, settings.max_move)
        self._pca = RollingPCA(settings.n_factors, correlation=settings.matrix == "correlation")
        self._volumes = Trail(settings.lookback, len(account.symbols))
        self._liquidity = Liquidity(len(account.symbols), settings.min_price, settings.min_dollar_volume)
        self._filters = settings.min_price is not None or settings.min_dollar_volume is not None
        self._reserved = 0
        self._window: Window | None = None
        self._trackers: dict[int, Tracker] = {}
        self._tracked: dict[int, Tracked] = {}

    @classmethod
    def of(cls, strategy: bt.Strategy, settings: ModelSettings) -> "Market":
        """The one market that `strategy` and its analyzers have for `settings`."""
        markets: dict[ModelSettings, Market] = vars(strategy).setdefault("_pca_markets", {})
        if settings not in markets:
            markets[settings] = cls(account_of(strategy), settings)
        return markets[settings]

    def reserve(self, components: int) -> None:
        """Have every fit include at least this many components."""
        self._reserved = max(self._reserved, components)

    def window(self) -> Window | None:
        """Today's window, or None until there are enough bars. Someone must call this on every bar."""
        if self._history.bars < self._account.bars:
            self._window, self._tracked = self._advance(self._account.bar), {}
        return self._window

    def tracked(self, window: Window, components: int) -> Tracked:
        """The largest `components` of today's `window`, matched with those of the last bar that had any."""
        if components not in self._tracked:
            if components not in self._trackers:
                self._trackers[components] = Tracker(components)
            self._tracked[components] = self._trackers[components].follow(window.widest_model, window.columns)
        return self._tracked[components]

    def _advance(self, bar: Bar) -> Window | None:
        self._history.append(bar.close)
        if bar.volume is not None:
            self._volumes.append(bar.volume)
        elif self.settings.min_dollar_volume is not None:
            raise DataError("min_dollar_volume is set, but the prices have no volumes. Add them, or remove it.")
        quoted = bar.close if bar.unadjusted_close is None else bar.unadjusted_close
        liquid = self._liquidity.passes(quoted, bar.volume) if self._filters else None
        if not self._history.full:
            return None
        outside = [self._nobody if passing is None else ~passing for passing in (bar.members, liquid)]
        failures = np.array([outside[0], *self._history.failures(), outside[1]])
        failed = np.logical_or.reduce(failures)
        left_out = failed.nonzero()[0]
        self.ineligible[failures.take(left_out, axis=1).argmax(axis=0), left_out] += 1
        volumes = None if bar.volume is None else self._volumes.rows
        fit = partial(self._fit, bar=self._history.bars)
        return Window(self._account, self._history, volumes, (~failed).nonzero()[0], fit)

    def _fit(self, returns: Floats, columns: Indices, bar: int) -> tuple[FactorModel, int]:
        return self._pca.fit(returns, columns, bar, self._reserved)
