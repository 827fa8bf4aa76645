"""Backtrader analyzers that record a backtest bar by bar. Installed as `pca_strategies.analyzers`."""

from .attribution import Attribution
from .base import DailyAnalyzer, FactorAnalyzer
from .eigen_stability import EigenStability
from .factor_risk import FactorRisk
from .implied_shocks import ImpliedShocks
from .pnl import PnL
from .scores import Scores
from .signal_quality import SignalQuality

__all__ = [
    "Attribution",
    "DailyAnalyzer",
    "EigenStability",
    "FactorAnalyzer",
    "FactorRisk",
    "ImpliedShocks",
    "PnL",
    "Scores",
    "SignalQuality",
]
