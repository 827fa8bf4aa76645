"""Backtrader analyzers that record a backtest bar by bar. Installed as `pca_strategies.analyzers`."""

from .attribution import Attribution as Attribution
from .base import DailyAnalyzer as DailyAnalyzer
from .base import FactorAnalyzer as FactorAnalyzer
from .eigen_stability import EigenStability as EigenStability
from .factor_risk import FactorRisk as FactorRisk
from .implied_shocks import ImpliedShocks as ImpliedShocks
from .pnl import PnL as PnL
from .scores import Scores as Scores
from .signal_quality import SignalQuality as SignalQuality

BUILT_IN: dict[str, type[DailyAnalyzer]] = {
    "pnl": PnL,
    "eigen_stability": EigenStability,
    "implied_shocks": ImpliedShocks,
    "attribution": Attribution,
    "factor_risk": FactorRisk,
    "signal_quality": SignalQuality,
    "scores": Scores,
}
"""By their names in a config. `all` and the schema follow this, and the report draws any table in a general way."""
