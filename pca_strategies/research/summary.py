"""One universe's entry in summary.json."""

from typing import Any

import backtrader as bt
import numpy as np
import pandas as pd

from ..config.universes import AnyUniverse
from ..data.prices import Prices
from ..data.universe import LoadedUniverse
from ..strategies.base import RankingStrategy
from .plan import Plan
from .quality import quality_summary, volume_shares
from .statistics import backtest_statistics, trading_period
from .verdict import ordinary_strategy_warnings, verdict_for, warnings_for, weights_strategy_warnings


def first_decision_row(plan: Plan, prices: Prices, daily: pd.DataFrame) -> int:
    """The row of `daily` from which a backtest is judged."""
    first = plan.model.lookback - 1
    if not plan.trades_weights:  # nothing tells when it was ready, so count from the order of its first fill
        first = max(int((daily["traded_value"] > 0).argmax()) - 1, prices.row_of(plan.config.start))
    return min(first, len(daily) - 1)


def universe_facts(settings: AnyUniverse, data: LoadedUniverse) -> dict[str, Any]:
    """What a reader needs in order to know whether the universe flatters a backtest."""
    return {
        "simulated": settings.source == "simulated",
        "symbols": len(data.prices.symbols),
        "point_in_time": data.point_in_time,
        "members_priced": data.members_priced,
        "members_missing": data.members_missing,
        "unavailable": data.prices.unavailable,
    }


def summarise(
    plan: Plan, universe: str, data: LoadedUniverse, tables: dict[str, pd.DataFrame], strategy: bt.Strategy
) -> dict[str, Any]:
    """The figures of a finished backtest, the verdict on them, and the warnings that go with them."""
    config, daily, prices = plan.config, tables["daily"], data.prices
    first_decision = first_decision_row(plan, prices, daily)
    ruined = prices.dates[daily["equity"].to_numpy() <= 0]
    summary = {
        **universe_facts(config.universes[universe], data),
        "bars": len(daily),
        "days": len(trading_period(daily, first_decision)) - 1,
        "first_decision": prices.dates[first_decision],
        "last_date": prices.dates[len(daily) - 1],
        "starting_equity": config.execution_for(universe).cash,
        **backtest_statistics(daily, first_decision, config.periods_per_year),
        "benchmark": config.universes[universe].benchmark or "the equal-weighted universe",
        "ruined": len(ruined) > 0,
        "ruined_on": ruined[0] if len(ruined) else None,
        **volume_shares(prices, tables["fills"]),
        "suspect_pnl": tables["quality"]["suspect_pnl"].sum(),
        "quality": quality_summary(tables["quality"]),
        "dropped_dates": data.dropped_dates,
        "events": tables["events"]["event"].value_counts().sort_index().to_dict(),
    }
    warnings = warnings_for(summary, prices, config.start if plan.trades_weights else None, config.periods_per_year)
    if plan.trades_weights:
        tied_share = strategy.tied_share() if isinstance(strategy, RankingStrategy) else 0.0
        warnings += weights_strategy_warnings(summary, daily, plan, tied_share)
    else:
        listings = np.isnan(prices.closes).argmin(axis=0)
        waits = type(strategy).prenext is bt.Strategy.prenext and listings.any()
        latest = f"{prices.symbols[listings.argmax()]} on {prices.dates[listings.max()]}" if waits else None
        warnings += ordinary_strategy_warnings(latest, strategy.broker)
        if len(daily) < plan.model.lookback and plan.analyzers:
            warnings.append(f"There are too few bars for a factor model with a lookback of {plan.model.lookback}.")
    return summary | {"verdict": verdict_for(summary), "warnings": warnings}
