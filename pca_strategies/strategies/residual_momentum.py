"""Residual momentum, after Blitz, Huij and Martens (2011), with principal components for the factors."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from ..arrays import Floats
from ..config.settings import ModelSettings
from ..config.validation import KeyedError, Settings
from ..model.factors import NO_RESIDUAL
from .base import RankingStrategy
from .window import Window


class ResidualMomentumSettings(ModelSettings):
    """The model's settings, with the strategy's own."""

    skip: int = Field(21, ge=0, description="The latest bars, left out because their moves tend to reverse.")

    @model_validator(mode="after")
    def _leaves_returns(self) -> Self:
        if self.skip > self.lookback - 3:
            raise KeyedError(f"must be at most lookback - 3, which is {self.lookback - 3}.", "skip")
        return self


class ResidualMomentum(RankingStrategy):
    """Buys the stocks that have risen most steadily apart from the factors, and shorts the opposite."""

    params = ResidualMomentumSettings.defaults()
    settings: tuple[type[Settings], ...] = (*RankingStrategy.settings, ResidualMomentumSettings)

    def score(self, window: Window) -> Floats:
        """The sum of the residuals r - V Vᵀ r over their standard deviation."""
        returns = window.returns[: len(window.returns) - self.p.skip]
        residuals = window.model.project(returns)
        np.subtract(returns, residuals, out=residuals)
        total: Floats = residuals.sum(axis=0)
        residuals -= total / len(returns)
        deviation = np.sqrt(np.einsum("ij,ij->j", residuals, residuals) / (len(returns) - 1))
        return total / np.where(deviation > NO_RESIDUAL, deviation, np.nan)
