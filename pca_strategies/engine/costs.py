"""What trading and borrowing cost."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..config.settings import ExecutionSettings
from .tape import Quotes

_BASIS_POINT = 1e-4
_DAYS_PER_YEAR = 365


@dataclass(frozen=True)
class Costs:
    """Rates as fractions: commission and slippage of the value traded, borrowing of the short value a year."""

    commission: float
    slippage: float
    borrowing: float

    @classmethod
    def of(cls, execution: ExecutionSettings) -> "Costs":
        """The rates that `execution` gives in basis points."""
        rates = (execution.commission_bps, execution.slippage_bps, execution.borrow_bps)
        return cls(*(rate * _BASIS_POINT for rate in rates))

    def borrow_fee(self, held: Floats, quotes: Quotes) -> float:
        """Short market value at the previous close · rate · calendar days / 365, for `held` (symbols,)."""
        short_value = abs(float(np.minimum(held, 0.0).dot(quotes.previous_mark))) if self.borrowing else 0.0
        return short_value * self.borrowing * quotes.days / _DAYS_PER_YEAR
