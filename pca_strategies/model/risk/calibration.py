"""Scales a portfolio's risk forecasts by how far off its earlier ones were."""

import math

HALF_LIFE = 42  # daily bars
SHORTEST_HALF_LIFE = 12

_PRIOR_BARS = 5  # the weight of the starting belief that the forecasts are right


class Calibration:
    """The exponentially weighted root mean square of one portfolio's returns over their raw forecasts.

    Attributes:
        multiplier: for the next forecast. It starts at 1.
    """

    def __init__(self, half_life: float) -> None:
        self.multiplier = 1.0
        self._decay = 0.5 ** (1 / half_life)
        self._weight = self._squares = float(_PRIOR_BARS)

    def update(self, forecast: float, realised: float) -> None:
        """Take in one bar's raw volatility `forecast`, and the return that came. An empty book teaches nothing."""
        if forecast > 0:
            self._weight = self._decay * self._weight + 1
            self._squares = self._decay * self._squares + (realised / forecast) ** 2
            self.multiplier = math.sqrt(self._squares / self._weight)
