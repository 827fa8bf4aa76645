"""The window of closes and returns, and which symbols have a history fit for the model."""

import math
from collections import deque

import numpy as np

from ..arrays import Floats, Mask, moved_beyond
from .trail import Trail

_LARGEST_RETURN = 1e100  # its square is still finite, so a masked-out column cannot make a sum NaN

RULES = ("no_price", "too_new", "low_coverage", "large_move", "constant")
"""The ways in which a symbol's history can keep it out of the model."""


class History:
    """Takes one bar of closes at a time and keeps the last `lookback` of them.

    Args:
        earlier_close: (symbols,) the last real price before the first bar, NaN where there is none.
        lookback: closes in the window, which has one return fewer.
        min_coverage: the share of the window's closes that must be real.
        max_move: the factor by which one return may multiply or divide a price.
        max_gap: the bars in a row that a symbol may go without a price.
    """

    def __init__(
        self, earlier_close: Floats, lookback: int, min_coverage: float, max_move: float, max_gap: int
    ) -> None:
        width = len(earlier_close)
        self.bars = 0
        self._lookback = lookback
        self._max_move, self._max_gap = max_move, max_gap
        self._surely_no_jump = 0.99 * (1 - 1 / max_move)
        self._most_missing = lookback - math.ceil(round(min_coverage * lookback, 9))
        self._closes = Trail(lookback, width)
        self._returns = Trail(lookback - 1, width)
        self._was_missing: deque[Mask] = deque()
        self._missing_count = np.zeros(width, dtype=np.intp)
        self._last_close = earlier_close
        self._last_priced = np.full(width, -1 - max_gap)
        # The latest bar whose return was too large, and the latest whose return was not zero.
        self._last_jump = np.zeros(width, dtype=np.intp)
        self._last_change = np.zeros(width, dtype=np.intp)

    def append(self, close: Floats) -> None:
        """Add today's closes, shape (symbols,), NaN where missing."""
        missing, previous = np.isnan(close), self._last_close
        self._last_close = filled = np.where(missing, previous, close)
        with np.errstate(over="ignore"):
            returns = filled / previous - 1.0
            returns[np.isnan(previous)] = 0
            if not np.maximum.reduce(np.abs(returns)) < self._surely_no_jump:
                self._last_jump[moved_beyond(filled, previous, self._max_move)] = self.bars
                returns = np.minimum(returns, _LARGEST_RETURN)
        self._last_change[returns != 0.0] = self.bars
        self._closes.append(filled)
        self._returns.append(returns)

        self._last_priced[~missing] = self.bars
        self._was_missing.append(missing)
        self._missing_count += missing
        if len(self._was_missing) > self._lookback:
            self._missing_count -= self._was_missing.popleft()
        self.bars += 1

    @property
    def full(self) -> bool:
        """Whether a whole window has been seen."""
        return self.bars >= self._lookback

    @property
    def closes(self) -> Floats:
        """(lookback, symbols), oldest first. A missing price takes the last real one."""
        return self._closes.rows

    @property
    def returns(self) -> Floats:
        """(lookback - 1, symbols), oldest first. Zero up to a symbol's first price."""
        return self._returns.rows

    def failures(self) -> list[Mask]:
        """For each of `RULES`, (symbols,) those that fail it today."""
        first_bar = self.bars - self._lookback
        return [
            self._last_priced < self.bars - 1 - self._max_gap,
            np.isnan(self.closes[0]),
            self._missing_count > self._most_missing,
            self._last_jump > first_bar,
            self._last_change <= first_bar,
        ]
