"""The window and the model that a strategy shares with its analyzers, so that each bar is fitted once."""

import backtrader as bt

from ..arrays import Floats, Indices
from ..config.settings import ModelSettings
from ..engine.account import Account
from ..engine.attach import account_of
from ..model.factors import FactorModel
from ..model.history import History
from ..model.rolling import RollingPCA
from ..model.tracking import Tracked, Tracker
from .window import Window


class Market:
    """Follows an account's bars through one set of model settings."""

    def __init__(self, account: Account, settings: ModelSettings) -> None:
        self.settings = settings
        self._account = account
        self._history = History(account.earlier_close, settings.lookback, settings.min_coverage, settings.max_move)
        self._pca = RollingPCA(settings.n_factors, correlation=settings.matrix == "correlation")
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
            self._history.append(self._account.bar.close)
            self._window = Window(self._account, self._history, self._fit) if self._history.full else None
            self._tracked = {}
        return self._window

    def tracked(self, window: Window, components: int) -> Tracked:
        """The largest `components` of today's `window`, matched with those of the last bar that had any."""
        if components not in self._tracked:
            if components not in self._trackers:
                self._trackers[components] = Tracker(components)
            self._tracked[components] = self._trackers[components].follow(window.widest_model, window.columns)
        return self._tracked[components]

    def _fit(self, returns: Floats, columns: Indices) -> tuple[FactorModel, int]:
        return self._pca.fit(returns, columns, self._history.bars, self._reserved)
