"""Which dates a backtest runs on."""

import datetime
import statistics
from collections import deque

import numpy as np

from ..arrays import Days
from ..errors import DataError
from .prices import Prices

_DATES_COMPARED = 10


class StrayDates:
    """Judges dates in order. One is stray if it has fewer than half as many prices as is usual just before it.

    A single holiday row would otherwise make every other symbol ineligible, and liquidate the book.
    """

    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=_DATES_COMPARED)

    def keeps(self, priced: int) -> bool:
        """Whether the next date, on which `priced` symbols have a real price, is a trading day."""
        if not priced:
            return False
        usual = statistics.median(self._recent) if self._recent else 0
        self._recent.append(priced)
        return 2 * priced >= usual


def trading_days(prices: Prices) -> tuple[Prices, Days]:
    """The prices without stray dates, and the dates that were dropped."""
    counts = (~np.isnan(prices.closes)).sum(axis=1)
    keep = np.array(list(map(StrayDates().keeps, counts.tolist())))
    return (prices if keep.all() else prices.rows(keep)), prices.dates[~keep & (counts > 0)]


def period(prices: Prices, start: datetime.date | None, end: datetime.date | None, lookback: int) -> Prices:
    """The bars from `start` to `end`, and those that the first window needs before them."""
    span = f"the prices run from {prices.dates[0]} to {prices.dates[-1]}"
    stop = len(prices.dates) if end is None else int(prices.dates.searchsorted(np.datetime64(end), "right"))
    first = prices.row_of(start)
    if first >= stop:
        asked = " and ".join(f"{key} is {day}" for key, day in (("start", start), ("end", end)) if day)
        raise DataError(f"there are no bars to test on: {asked}, but {span}. Change the dates.")
    return prices.rows(slice(stop)).since(max(first - (lookback - 1), 0))
