"""Where the parts of a run meet. It is the one thing that we attach to any of Backtrader's objects."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import backtrader as bt

from ..config.settings import ModelSettings, StrategySettings, WindowSettings
from ..data.prices import Prices
from ..engine.account import Account
from ..engine.attach import open_account
from ..engine.quotes import TickFilter
from ..model.estimator import Estimator
from ..model.factors import FactorModel
from ..model.pca import RollingPCA
from ..model.risk import OnEligible, PCARisk, RiskEstimator, RiskModel
from ..portfolio.constructor import Constructor
from ..portfolio.ranked import RankedPortfolio
from ..universe.eligibility import Eligibility
from ..universe.windows import Windows


@dataclass(frozen=True)
class Parts:
    """Makes each replaceable part afresh for a run. A subclass may wrap what it makes, as a sweep's cache does.

    Attributes:
        constructor, risk: each a class, or anything else that gives an instance when it is called.
    """

    constructor: Callable[[], Constructor] | None = None
    risk: Callable[[], RiskEstimator] = PCARisk

    def attach(self, cerebro: bt.Cerebro) -> None:
        """Have the strategies and analyzers of `cerebro` use these."""
        cerebro.pca_strategies = _Attachment(self)

    def new_constructor(self, settings: StrategySettings) -> Constructor:
        """By default the ranked portfolio."""
        return self.constructor() if self.constructor else RankedPortfolio(settings.rank, settings.trading.max_weight)

    def new_risk_estimator(self, window: WindowSettings) -> Estimator[RiskModel]:
        """For the windows of those settings."""
        return OnEligible(self.risk())

    def new_factor_estimator(self, window: WindowSettings, model: ModelSettings) -> Estimator[FactorModel]:
        """For the windows of those settings."""
        return RollingPCA(model.n_factors, correlation=model.matrix == "correlation")

    def new_eligibility(self, window: WindowSettings, account: Account) -> Eligibility:
        """For the bars of that account."""
        return Eligibility(account.earlier_close, window, account.frequency)

    def new_tick_filter(self, prices: Prices, max_move: float) -> TickFilter:
        """For an account on the panel engine."""
        return TickFilter(prices, max_move)


class RunContext:
    """What one running strategy shares with its analyzers: its account, with the costs, its parts and its windows."""

    def __init__(self, strategy: bt.Strategy, parts: Parts) -> None:
        self.strategy, self.parts, self.account = strategy, parts, open_account(strategy)
        self._windows: dict[tuple[WindowSettings, ModelSettings], Windows] = {}

    @classmethod
    def of(cls, strategy: bt.Strategy) -> "RunContext":
        """The one that `strategy` has. In a Cerebro that nothing was attached to, it has the default parts."""
        if not hasattr(strategy.cerebro, "pca_strategies"):
            Parts().attach(strategy.cerebro)
        attached: _Attachment = strategy.cerebro.pca_strategies
        if id(strategy) not in attached.contexts:
            running = set(map(id, strategy.cerebro.runningstrats))  # a Cerebro may be run many times
            attached.contexts = {key: context for key, context in attached.contexts.items() if key in running}
            attached.contexts[id(strategy)] = cls(strategy, attached.parts)
        return attached.contexts[id(strategy)]

    def windows(self, window: WindowSettings, model: ModelSettings) -> Windows:
        """The same for all who ask with equal settings."""
        if (window, model) not in self._windows:
            parts = self.parts
            estimators = partial(parts.new_factor_estimator, window), parts.new_risk_estimator(window)
            eligibility = parts.new_eligibility(window, self.account)
            self._windows[window, model] = Windows(self.account, eligibility, model, *estimators)
        return self._windows[window, model]


@dataclass
class _Attachment:
    parts: Parts
    contexts: dict[int, RunContext] = field(default_factory=dict)


def account_of(strategy: bt.Strategy) -> Account:
    """The account that `strategy` trades."""
    return RunContext.of(strategy).account
