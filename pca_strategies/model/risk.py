"""The risk model, and what estimates one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Indices, frozen
from ..errors import StrategyError
from .pca import RollingPCA


@dataclass(frozen=True, eq=False)
class RiskModel:
    """The covariance of one bar's returns, as loadings · loadingsᵀ + diag(specific_variances).

    Attributes:
        loadings: (symbols, factors) each symbol's return in a one-standard-deviation move of each factor.
        specific_variances: (symbols,) all above zero.
    """

    loadings: Floats
    specific_variances: Floats

    def covariance(self) -> Floats:
        """(symbols, symbols) per bar."""
        return self.loadings @ self.loadings.T + np.diag(self.specific_variances)


class RiskEstimator(ABC):
    """Subclass this and write `fit`. The keywords of its `__init__` are its settings in a config."""

    @abstractmethod
    def fit(self, returns: Floats) -> RiskModel:
        """The model of `returns` (rows, symbols), oldest first."""


class PCARisk(RiskEstimator):
    """The largest components of the correlation matrix, and what they leave of each variance."""

    def __init__(self, n_factors: int = 15) -> None:
        self._n_factors = n_factors

    def fit(self, returns: Floats) -> RiskModel:
        """With at most a fifth as many factors as symbols or rows, or the specific variances would collapse."""
        count = max(min(self._n_factors, min(returns.shape) // 5), 1)
        model = RollingPCA(count, correlation=True).fit(returns, np.arange(returns.shape[1]), 0)
        left = np.maximum(1 - model.vectors**2 @ model.eigenvalues, 0.01)
        return RiskModel(model.shocks(1), model.scale**2 * left)


class OnEligible:
    """A `RiskEstimator` as an `Estimator`: it sees only the eligible symbols, and its answer is checked."""

    def __init__(self, estimator: RiskEstimator) -> None:
        self._estimator = estimator

    def fit(self, returns: Floats, columns: Indices, bar: int) -> RiskModel:
        """The model of the `columns` of `returns` (rows, symbols)."""
        model = self._estimator.fit(frozen(returns.take(columns, axis=1)))
        if isinstance(model, RiskModel):
            loadings, variances = np.array(model.loadings, float), np.array(model.specific_variances, float)
            fits = loadings.ndim == 2 and loadings.shape[:1] == variances.shape == columns.shape
            if fits and np.isfinite(loadings).all() and ((variances > 0) & (variances < np.inf)).all():
                return RiskModel(frozen(loadings), frozen(variances))
        raise StrategyError(
            f"{type(self._estimator).__name__}.fit must return a RiskModel with finite loadings ({len(columns)}, "
            f"factors), and specific variances ({len(columns)},) above zero."
        )
