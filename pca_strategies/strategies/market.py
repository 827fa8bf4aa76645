"""The window and the model that a strategy shares with its analyzers, so that each bar is fitted once."""

from functools import partial

import backtrader as bt

from ..config.settings import ModelSettings
from ..engine.account import Account
from ..engine.attach import account_of
from ..model.factors import FactorModel
from ..model.tracking import Tracked, Tracker
from .screen import Past
from .shared_work import SharedWork
from .window import Window


class Market:
    """Follows an account's bars through one set of model settings."""

    def __init__(self, account: Account, settings: ModelSettings, shared: SharedWork | None) -> None:
        self.settings = settings
        self._work = shared if shared and shared.serves(settings) else SharedWork(settings)
        self.screen = self._work.screen(account.earlier_close, account.frequency)
        self._account = account
        self._bars = self._reserved = 0
        self._window: Window | None = None
        self._trackers: dict[int, Tracker] = {}
        self._tracked: dict[int, Tracked] = {}

    @classmethod
    def of(cls, strategy: bt.Strategy, settings: ModelSettings) -> "Market":
        """The one market that `strategy` and its analyzers have for `settings`."""
        markets: dict[ModelSettings, Market] = vars(strategy).setdefault("_pca_markets", {})
        if settings not in markets:
            markets[settings] = cls(account_of(strategy), settings, getattr(strategy.cerebro, "shared_work", None))
        return markets[settings]

    def reserve(self, components: int) -> None:
        """Have every fit include at least this many components."""
        self._reserved = max(self._reserved, components)

    def window(self) -> Window | None:
        """Today's window, or None until there are enough bars. Someone must call this on every bar."""
        if self._bars < self._account.bars:
            self._bars += 1
            past, self._tracked = self.screen.advance(self._account.bar), {}
            self._window = None if past is None else Window(self._account, past, partial(self._fit, past, self._bars))
        elif self._window is not None:
            self._window = self._window.after_fills()
        return self._window

    def tracked(self, window: Window, components: int) -> Tracked:
        """The largest `components` of today's `window`, matched with those of the last bar that had any."""
        if components not in self._tracked:
            if components not in self._trackers:
                self._trackers[components] = Tracker(components)
            self._tracked[components] = self._trackers[components].follow(window.widest_model, window.columns)
        return self._tracked[components]

    def _fit(self, past: Past, bar: int) -> tuple[FactorModel, int]:
        return self._work.fit(past, bar, self.settings, self._reserved)
