"""Which dates a backtest runs on."""

import datetime
import statistics

import numpy as np

from ..arrays import Days
from ..errors import DataError
from .prices import Prices

_DATES_COMPARED = 10


def trading_days(prices: Prices) -> tuple[Prices, Days]:
    """The prices without stray dates, and the dates that were dropped.

    A date is stray if it has fewer than half as many prices as the median of the ten before it.
    One holiday row would otherwise make every other symbol ineligible, and liquidate the book.
    """
    counts = (~np.isnan(prices.closes)).sum(axis=1)
    keep = counts > 0
    rows = np.flatnonzero(keep)
    priced = counts[rows].tolist()
    stray = [
        rows[at]
        for at in range(1, len(rows))
        if 2 * priced[at] < statistics.median(priced[max(at - _DATES_COMPARED, 0) : at])
    ]
    keep[stray] = False
    return (prices if keep.all() else prices.rows(keep)), prices.dates[stray]


def period(prices: Prices, start: datetime.date | None, end: datetime.date | None, lookback: int) -> Prices:
    """The bars from `start` to `end`, and those that the first window needs before them."""
    span = f"the prices run from {prices.dates[0]} to {prices.dates[-1]}"
    stop = len(prices.dates) if end is None else int(prices.dates.searchsorted(np.datetime64(end), "right"))
    first = 0 if start is None else int(prices.dates.searchsorted(np.datetime64(start)))
    if first >= stop:
        asked = " and ".join(f"{key} is {day}" for key, day in (("start", start), ("end", end)) if day)
        raise DataError(f"there are no bars to test on: {asked}, but {span}. Change the dates.")
    if stop < lookback:
        raise DataError(
            f"there are {stop} bars{f' up to {end}' if end else ''}, too few for a lookback of {lookback} "
            f"({span}). Give more history, or lower strategy.lookback."
        )
    return prices.rows(slice(stop)).since(max(first - (lookback - 1), 0))
