"""Backtrader analyzers that record a backtest bar by bar. Installed as `pca_strategies.analyzers`."""

from .base import DailyAnalyzer, FactorAnalyzer
from .eigen_stability import EigenStability
from .implied_shocks import ImpliedShocks
from .pnl import PnL
from .scores import Scores

__all__ = ["DailyAnalyzer", "EigenStability", "FactorAnalyzer", "ImpliedShocks", "PnL", "Scores"]
