"""What a run is made of, apart from its strategy and its costs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import backtrader as bt

from ..config.settings import ModelSettings, StrategySettings, WindowSettings
from ..data.prices import Prices
from ..engine.account import Account
from ..engine.market_data import MarketData
from ..model.estimator import Estimator
from ..model.factors import FactorModel
from ..model.pca import RollingPCA
from ..model.risk.estimator import OnEligible
from ..model.risk.model import RiskModel
from ..model.risk.pca import PCARisk
from ..portfolio.constructor import Constructor
from ..portfolio.ranked import RankedPortfolio
from ..universe.eligibility import Eligibility


@dataclass(frozen=True)
class Parts:
    """Makes each replaceable part afresh for a run. A subclass may wrap what it makes, as a sweep's cache does.

    Attributes:
        constructor, risk: each a class, or anything else that gives an instance when it is called.
        calibrate: as under `risk` in a config.
    """

    constructor: Callable[[], Constructor] | None = None
    risk: Callable[[], Any] = PCARisk
    calibrate: bool = True

    def attach(self, cerebro: bt.Cerebro) -> None:
        """Have the strategies and analyzers of `cerebro` use these."""
        cerebro.pca_strategies = Attachment(self)

    def new_constructor(self, settings: StrategySettings) -> Constructor:
        """By default the ranked portfolio."""
        return self.constructor() if self.constructor else RankedPortfolio(settings.rank, settings.trading.max_weight)

    def new_risk_estimator(self, window: WindowSettings) -> Estimator[RiskModel]:
        return OnEligible(self.risk)

    def new_factor_estimator(self, window: WindowSettings, model: ModelSettings) -> Estimator[FactorModel]:
        return RollingPCA(model.n_factors, correlation=model.matrix == "correlation")

    def new_eligibility(self, window: WindowSettings, account: Account) -> Eligibility:
        return Eligibility(account.earlier_close, window, account.frequency)

    def market_data(self, prices: Prices, max_move: float) -> MarketData:
        return MarketData(prices, max_move)


@dataclass
class Attachment:
    """The one thing that we set on any of Backtrader's objects: the parts, and each strategy's context by its id."""

    parts: Parts
    contexts: dict[int, Any] = field(default_factory=dict)
