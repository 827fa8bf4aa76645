"""A universe's figures in plain sentences, and what a reader should know before trusting them."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from ..data.prices import Prices

_DAILY_SPACING_DAYS = 4  # the usual gap between daily bars is 1
_BEYOND_LUCK = 2.0  # a t-statistic that chance reaches about one time in twenty


def verdict_for(summary: dict[str, Any]) -> str:
    """Whether it made money before and after costs, and whether either differs from luck."""
    if not summary["traded_value"]:
        return "No order was filled, so there is nothing to judge."
    before = _outcome(summary["total_return_before_costs"], summary["sharpe_t_stat_before_costs"])
    after = _outcome(summary["total_return"], summary["sharpe_t_stat"])
    return f"Before costs it {before}. After costs it {after}."


def _outcome(total_return: float, t_statistic: float) -> str:
    beyond_luck = abs(t_statistic) >= _BEYOND_LUCK and t_statistic * total_return > 0
    luck = "more than luck explains" if beyond_luck else "which could be luck"
    return f"{'gained' if total_return > 0 else 'lost'} {abs(total_return):.1%}, {luck}"


def warnings_for(
    summary: dict[str, Any], tables: dict[str, pd.DataFrame], prices: Prices, start: datetime.date | None
) -> list[str]:
    """Plain sentences, the weightiest first."""
    warnings = []
    if summary["simulated"]:
        warnings.append("The prices are simulated. They say nothing about any real market.")
    if summary["ruined"]:
        warnings.append(f"Ruined on {summary['ruined_on']}: equity fell to zero or less, and trading stopped.")
    if start and (prices.dates[prices.dates < summary["first_decision"]] >= np.datetime64(start)).any():
        warnings.append(
            f"The first decision is on {summary['first_decision']}, not on {start}: "
            "the prices begin too late to fill the window by then."
        )
    if (spacing := np.median(np.diff(prices.dates).astype(int))) > _DAILY_SPACING_DAYS:
        warnings.append(f"Bars are about {spacing:.0f} days apart. Check that periods_per_year suits that.")
    if len(dropped := summary["dropped_dates"]):
        warnings.append(f"Dates dropped for having few prices: {len(dropped)}, the first on {dropped[0]}.")
    events = tables["events"]
    if len(suspects := events[events["event"].str.startswith("suspect")]):
        symbols = _some(suspects["symbol"])
        warnings.append(f"Suspect prices, neither traded nor valued: {len(suspects)}, in {symbols}.")
    if len(booked := events[(events["event"] == "large_move") & (events["shares"] != 0)]):
        warnings.append(
            f"Moves beyond max_move in {_some(booked['symbol'])} were booked, for {booked['amount'].sum():+,.0f}. "
            "Check that they are not unadjusted splits."
        )
    return warnings


def _some(symbols: "pd.Series[str]") -> str:
    names = sorted(set(symbols))
    return ", ".join(names[:6]) + (f" and {len(names) - 6} more" if len(names) > 6 else "")


def ordinary_strategy_warnings(latest_listing: str | None, margin_calls: int) -> list[str]:
    """Two things that Backtrader does to an ordinary strategy in silence."""
    warnings = []
    if latest_listing:
        warnings.append(
            f"Backtrader held next() back until the last symbol listed: {latest_listing}. "
            "To trade sooner, call it from prenext()."
        )
    if margin_calls:
        warnings.append(f"Orders rejected for lack of cash: {margin_calls}.")
    return warnings
