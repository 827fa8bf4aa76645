"""A universe's figures in plain sentences, and what a reader should know before trusting them."""

import datetime
import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..config.run import DEFAULT_STRATEGY
from ..data.prices import Prices
from ..errors import some_of

if TYPE_CHECKING:
    from ..engine.feeds import FeedsBroker
    from .plan import Plan

SIMULATED = "The prices are simulated. They say nothing about any real market."

FEWEST_RETURNS = 20  # with fewer, a t-statistic says nothing
_FEWEST_SPACED = 10
_SPACING_SLACK = 1.25
_TOO_GOOD = 8.0
_MANY_TIES = 0.25
_HEAVY_GROSS = 20
_HEAVY_VOLUME_SHARE = 0.1
BEYOND_LUCK = 2.0  # a t-statistic that chance reaches about one time in twenty


def verdict_for(summary: dict[str, Any]) -> str:
    """Whether it made money before and after costs, and whether either differs from luck."""
    if not summary["traded_value"]:
        return "No order was filled, so there is nothing to judge."
    if summary["days"] < FEWEST_RETURNS:
        return f"After costs it made {summary['total_return']:+.1%}, in too few bars to judge."
    before = outcome(summary["total_return_before_costs"], summary["sharpe_t_stat_before_costs"])
    after = outcome(summary["total_return"], summary["sharpe_t_stat"])
    return f"Before costs it {before}. After costs it {after}."


def outcome(total_return: float, t_statistic: float) -> str:
    """Such as "lost 3.0%, which could be luck"."""
    luck = "which could be luck"
    if abs(t_statistic) >= BEYOND_LUCK and t_statistic * total_return > 0:
        chance = math.erfc(abs(t_statistic) / math.sqrt(2))
        odds = (
            "less than one time in 1,000" if chance < 1e-3 else f"about one time in {float(f'{1 / chance:.1g}'):,.0f}"
        )
        luck = f"which luck alone does {odds}"
    return f"{'gained' if total_return > 0 else 'lost'} {abs(total_return):.1%}, {luck}"


def warnings_for(
    summary: dict[str, Any], prices: Prices, start: datetime.date | None, periods_per_year: float
) -> list[str]:
    """Plain sentences, the weightiest first."""
    warnings = universe_warnings(summary)
    if summary["ruined"]:
        warnings.append(f"Ruined on {summary['ruined_on']}: equity fell to zero or less, and trading stopped.")
    if start and (prices.dates[prices.dates < summary["first_decision"]] >= np.datetime64(start)).any():
        warnings.append(
            f"The first decision is on {summary['first_decision']}, not on {start}: "
            "the prices begin too late to fill the window by then."
        )
    if len(prices.dates) > _FEWEST_SPACED:
        per_year = (len(prices.dates) - 1) * 365.25 / (prices.dates[-1] - prices.dates[0]).astype(int)
        if not 1 / _SPACING_SLACK < per_year / periods_per_year < _SPACING_SLACK:
            warnings.append(
                f"There are about {per_year:.0f} bars a year, but periods_per_year is {periods_per_year:g}, so yearly "
                "figures are wrong. Set it, or remove the rows of days on which nothing traded."
            )
    if summary["sharpe_before_costs"] > _TOO_GOOD and summary["days"] >= FEWEST_RETURNS:
        warnings.append(
            f"A Sharpe ratio of {summary['sharpe_before_costs']:.0f} before costs is too good to be true. Look for "
            "stale prices, or for the future in something that the strategy reads."
        )
    if summary["volume_share_p99"] > _HEAVY_VOLUME_SHARE:
        share = summary["volume_share_p99"]
        warnings.append(
            f"One trade in 100 is over {share:.0%} of its day's volume, and would cost more than is charged."
        )
    return [*warnings, *_price_warnings(summary), *prices.notes]


def universe_warnings(summary: dict[str, Any]) -> list[str]:
    """Those that follow from `universe_facts` alone."""
    warnings = []
    if summary["simulated"]:
        warnings.append(SIMULATED)
    elif not summary["point_in_time"]:
        warnings.append(
            "The universe is a fixed list. If it was drawn up after the start, it holds only survivors, "
            "which flatters a backtest. `members` or `index` gives membership by date."
        )
    if summary["members_priced"] < 1:
        missing = f" With none: {some_of(summary['members_missing'])}." if summary["members_missing"] else ""
        warnings.append(f"{summary['members_priced']:.1%} of the members had prices.{missing}")
    if summary["unavailable"]:
        warnings.append(f"The source does not have {some_of(summary['unavailable'])}.")
    return warnings


def _price_warnings(summary: dict[str, Any]) -> list[str]:
    warnings, quality = [], summary["quality"]
    if len(dropped := summary["dropped_dates"]):
        warnings.append(f"Dates dropped for having few prices: {len(dropped)}, the first on {dropped[0]}.")
    if ticks := quality["suspect_ticks"]:
        warnings.append(f"Suspect prices, neither traded nor valued: {sum(ticks.values())}, in {some_of(ticks)}.")
    if quality["possible_splits"]:
        warnings.append(f"Moves that may be unadjusted splits: in {some_of(quality['possible_splits'])}.")
    if summary["suspect_pnl"]:
        warnings.append(f"Suspect moves that were booked account for {summary['suspect_pnl']:+,.0f} of the PnL.")
    return warnings


def weights_strategy_warnings(
    summary: dict[str, Any], daily: pd.DataFrame, plan: "Plan", tied_share: float
) -> list[str]:
    """Where the settings or the scores make the backtest something other than it seems."""
    warnings, model, eligible = [], plan.model, int(daily["eligible"].max())
    if summary["days"] < FEWEST_RETURNS and not summary["ruined"] and not plan.config.start:
        warnings.append(
            f"A lookback of {model.lookback} leaves only {summary['days']} of the {summary['bars']} bars to test on. "
            "Lower strategy.lookback, or give more history."
        )
    if tied_share > _MANY_TIES:
        warnings.append(
            f"In about {tied_share:.0%} of the decisions, picks with equal scores were settled by the symbols' "
            "alphabetical order. Give scores that differ, or set weights with a PortfolioStrategy."
        )
    if plan.strategy.name == DEFAULT_STRATEGY and isinstance(model.n_factors, int) and model.n_factors >= eligible:
        warnings.append(f"{model.n_factors} factors explain {eligible} symbols in full, so the model does nothing.")
    if summary["ruined"] and (gross := daily["gross_exposure"].max()) > _HEAVY_GROSS:
        warnings.append(f"Positions reached {gross:,.0f} times equity. Weights are fractions: 60% is 0.6.")
    return warnings


def ordinary_strategy_warnings(latest_listing: str | None, broker: "FeedsBroker") -> list[str]:
    """What happens to an ordinary strategy that it might not notice."""
    warnings = []
    if latest_listing:
        warnings.append(
            f"Backtrader held next() back until the last symbol listed: {latest_listing}. "
            "To trade sooner, call it from prenext()."
        )
    counts = {
        "rejected for lack of cash": broker.margin_calls,
        "cancelled for coming before `start`": broker.early_orders,
        "cancelled because the symbol was not a member": broker.outside_orders,
    }
    return warnings + [f"Orders {why}: {count}." for why, count in counts.items() if count]
