"""Each bar's recent past, and which symbols are eligible on it."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, read_only
from ..config.settings import ModelSettings
from ..data.prices import Bar
from ..errors import DataError
from ..model.history import RULES, History
from ..model.liquidity import Liquidity
from ..model.trail import Trail

REASONS = ("not_member", *RULES, "price_or_volume")


class Past(NamedTuple):
    """One bar's window over the whole universe, oldest row first, and the `columns` that are eligible."""

    returns: Floats
    closes: Floats
    volumes: Floats | None
    columns: Indices


class Screen:
    """Takes a universe's bars in order.

    Attributes:
        ineligible: (reasons, symbols) on how many bars each of `REASONS` was the first to keep a symbol out.
    """

    def __init__(self, earlier_close: Floats, settings: ModelSettings) -> None:
        width = len(earlier_close)
        self.ineligible = np.zeros((len(REASONS), width), dtype=np.intp)
        self._settings = settings
        self._nobody = np.zeros(width, dtype=bool)
        self._history = History(earlier_close, settings.lookback, settings.min_coverage, settings.max_move)
        self._volumes = Trail(settings.lookback, width)
        self._liquidity = Liquidity(width, settings.min_price, settings.min_dollar_volume)
        self._filters = settings.min_price is not None or settings.min_dollar_volume is not None

    def advance(self, bar: Bar) -> Past | None:
        """Add `bar`. There is no window until there are `lookback` of them."""
        if bar.volume is not None:
            self._volumes.append(bar.volume)
        elif self._settings.min_dollar_volume is not None:
            raise DataError("min_dollar_volume is set, but the prices have no volumes. Add them, or remove it.")
        self._history.append(bar.close)
        quoted = bar.close if bar.unadjusted_close is None else bar.unadjusted_close
        liquid = self._liquidity.passes(quoted, bar.volume) if self._filters else None
        if not self._history.full:
            return None
        outside = [self._nobody if passing is None else ~passing for passing in (bar.members, liquid)]
        failures = np.array([outside[0], *self._history.failures(), outside[1]])
        failed = np.logical_or.reduce(failures)
        left_out = failed.nonzero()[0]
        self.ineligible[failures.take(left_out, axis=1).argmax(axis=0), left_out] += 1
        volumes = None if bar.volume is None else self._volumes.rows
        return Past(self._history.returns, self._history.closes, volumes, read_only((~failed).nonzero()[0]))
