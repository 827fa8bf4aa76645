"""How much money a strategy can take, from the trades of one run.

Impact, as a share of equity, grows with the square root of equity. So along the run's own returns, 1 / √equity obeys a
linear equation, and a start of S grows by the factor growth / (1 + drag · √S)², where `growth` is that with no impact.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats

_SIZES_PER_DECADE = 10


@dataclass(frozen=True)
class Capacity:
    """Sizes are starting equities.

    Attributes:
        impact: the coefficient that it assumes.
        impact_bps: what that costs at the run's own size, in basis points of the value traded.
        growth, cash_growth: the factors by which the account grows with no impact, and by which cash does.
    """

    impact: float
    impact_bps: float
    growth: float
    cash_growth: float
    drag: float
    years: float

    @classmethod
    def of(cls, live: pd.DataFrame, impact: float, money: Floats, periods_per_year: float) -> "Capacity | None":
        """From the rows of `daily` since the first decision, and the `money` (rows,) that `impact` costs on each."""
        if len(live) < 2 or not money.sum():
            return None
        equity = live["equity"].to_numpy()
        owed, paid = (np.append(x[:2].sum(), x[2:]) / equity[:-1] for x in (money, live["impact"].to_numpy()))
        growth = np.maximum(live["return"].to_numpy()[1:] + paid + 1, 0).cumprod()
        drag = float((owed * np.sqrt(np.append(1, growth[:-1]) / equity[:-1])).sum()) / 2
        cash_growth = float((1 + live["risk_free"].to_numpy()[1:]).prod())
        bps = 1e4 * float(money.sum() / live["traded_value"].sum())
        return cls(impact, bps, float(growth[-1]), cash_growth, drag, (len(live) - 1) / periods_per_year)

    @property
    def best_size(self) -> float | None:
        """The size that earns the most money beyond interest. None if no size earns any."""
        return self._size_where(1 / 3)

    @property
    def largest_size(self) -> float | None:
        """The size at which nothing is left beyond interest."""
        return self._size_where(1 / 2)

    def _size_where(self, power: float) -> float | None:
        lead = self.growth / self.cash_growth
        return float(((lead**power - 1) / self.drag) ** 2) if lead > 1 else None

    def growth_at(self, sizes: Floats) -> Floats:
        """The factors by which accounts of those `sizes` grow."""
        return self.growth / (1 + self.drag * np.sqrt(sizes)) ** 2

    def table(self, own_size: float) -> pd.DataFrame:
        """`size`, `total_return`, `cagr` and `profit` beyond interest, for sizes around `own_size` and ours."""
        low, high = min(own_size, self.best_size or math.inf) / 100, max(100 * own_size, 3 * (self.largest_size or 0))
        steps = np.arange(
            math.floor(_SIZES_PER_DECADE * math.log10(low / own_size)),
            _SIZES_PER_DECADE * math.log10(high / own_size) + 1,
        )
        sizes = own_size * 10 ** (steps / _SIZES_PER_DECADE)
        growth = self.growth_at(sizes)
        with np.errstate(over="ignore"):
            cagr = growth ** (1 / self.years) - 1
        return pd.DataFrame(
            {"size": sizes, "total_return": growth - 1, "cagr": cagr, "profit": sizes * (growth - self.cash_growth)}
        )

    def figures(self) -> dict[str, float | None]:
        """Under the names that summary.json has."""
        return {
            "impact": self.impact,
            "impact_bps": self.impact_bps,
            "best_size": self.best_size,
            "largest_size": self.largest_size,
        }
