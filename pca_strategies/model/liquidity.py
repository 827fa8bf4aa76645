"""Which symbols are dear enough, and traded enough, to be eligible."""

import numpy as np

from ..arrays import Floats, Mask
from .trail import Trail

_BARS = 21


class Liquidity:
    """Takes one bar at a time. A limit of None lets everything pass."""

    def __init__(self, symbols: int, min_price: float | None, min_dollar_volume: float | None) -> None:
        self._min_price, self._min_dollar_volume = min_price, min_dollar_volume
        self._traded = Trail(_BARS, symbols)

    def passes(self, close: Floats, volume: Floats | None) -> Mask:
        """(symbols,) given today's unadjusted closes and shares traded.

        The close must reach `min_price`, and the median of close · volume over those of the last 21 bars
        that have both must reach `min_dollar_volume`.
        """
        passing = close >= (self._min_price or 0)
        if self._min_dollar_volume is not None and volume is not None:
            self._traded.append(close * volume)
            ascending = np.sort(self._traded.rows, axis=0)  # NaN sorts last; np.nanmedian is many times slower
            known, columns = (~np.isnan(ascending)).sum(axis=0), np.arange(len(close))
            median = (ascending[(known - 1) // 2, columns] + ascending[known // 2, columns]) / 2
            passing &= median >= self._min_dollar_volume
        return passing
