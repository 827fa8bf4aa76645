"""PCA momentum, from "Principal Component Analysis As A Factor Model" (github.com/DinodC/pca-factor-model)."""

from ..arrays import Floats
from ..universe.window import Window
from .base import RankingStrategy

_DECIMALS = 12  # rounding hides the solver's noise, so that equal symbols tie and fall into symbol order


class PCAMomentum(RankingStrategy):
    """Assumes that today's factor returns persist: buys the stocks that they lifted most, shorts the rest."""

    def score(self, window: Window) -> Floats:
        """The expected return m + V Vᵀ (x - m), where x is today's returns."""
        return window.model.expected(window.last_returns(1)[0]).round(_DECIMALS)
