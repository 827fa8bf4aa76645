"""Performance statistics of a daily record. One that is undefined, such as a flat line's Sharpe ratio, is NaN."""

import math
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..config.settings import STUDY_DAYS_PER_YEAR
from ..model.inference import regress, t_statistic


def _ratio(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator > 0 else math.nan


def _deviation(returns: Floats) -> float:
    return float(returns.std(ddof=1)) if len(returns) > 1 else math.nan


def _mean(values: Floats) -> float:
    return _ratio(values.sum(), len(values))


def sharpe(returns: Floats, periods_per_year: float) -> float:
    """Mean over standard deviation of `returns` (bars,), annualised, with no risk-free rate."""
    return _ratio(_mean(returns), _deviation(returns)) * math.sqrt(periods_per_year)


def sharpes(returns: Floats, periods_per_year: float) -> Floats:
    """(series,) the same for each column of `returns` (bars, series)."""
    parts = np.array_split(returns, 1 + returns.shape[1] // 1000, axis=1)  # `std` makes a copy of what it is given
    deviation = np.concatenate([part.std(axis=0, ddof=1) for part in parts])
    ratios: Floats = returns.mean(axis=0) / np.where(deviation > 0, deviation, np.nan) * math.sqrt(periods_per_year)
    return ratios


def drawdown(equity: Floats) -> tuple[float, int]:
    """The deepest fall of `equity` (bars,) from a peak, as a negative fraction, and the bars it spent below it."""
    depth = equity / np.maximum.accumulate(equity) - 1
    trough = int(depth.argmin())
    peaks = np.append(np.flatnonzero(depth == 0), len(depth))
    recovery = int(peaks.searchsorted(trough, "right"))
    return float(depth[trough]), int(peaks[recovery] - peaks[recovery - 1] - 1)


def curve_statistics(equity: Floats, periods_per_year: float) -> dict[str, float]:
    """Growth and risk of `equity` (bars,), which starts at the first decision."""
    returns = equity[1:] / equity[:-1] - 1
    growth = equity[-1] / equity[0]
    with np.errstate(over="ignore"):
        cagr = float(np.maximum(growth, 0) ** (periods_per_year / len(returns)) - 1) if len(returns) else math.nan
    deepest, bars_under = drawdown(equity)
    downside = math.sqrt(_mean(np.minimum(returns, 0) ** 2))
    return {
        "final_equity": float(equity[-1]),
        "total_return": float(growth - 1),
        "cagr": cagr,
        "volatility": _deviation(returns) * math.sqrt(periods_per_year),
        "sharpe": sharpe(returns, periods_per_year),
        "sharpe_t_stat": t_statistic(returns),
        "sortino": _ratio(_mean(returns), downside) * math.sqrt(periods_per_year),
        "max_drawdown": deepest,
        "max_drawdown_bars": bars_under,
        "calmar": _ratio(cagr, -deepest),
    }


def alpha_and_beta(returns: Floats, benchmark: Floats, periods_per_year: float) -> dict[str, float]:
    """The regression of `returns` on `benchmark`, both (bars,), with Newey-West errors. Alpha is annualised."""
    (alpha, beta), (alpha_error, beta_error) = regress(returns, np.column_stack([np.ones(len(returns)), benchmark]))
    return {
        "alpha": alpha * periods_per_year,
        "alpha_error": alpha_error * periods_per_year,
        "alpha_t_stat": _ratio(alpha, alpha_error),
        "beta": beta,
        "beta_error": beta_error,
    }


def period_returns(live: pd.DataFrame, unit: str) -> dict[str, float]:
    """The return of each calendar year ("Y") or month ("M") that has a bar after the first."""
    periods, equity = live["date"].to_numpy()[1:].astype(f"datetime64[{unit}]"), live["equity"].to_numpy()
    names, counts = np.unique(periods, return_counts=True)
    closes = equity[np.append(0, counts.cumsum())]
    return dict(zip(map(str, names), (closes[1:] / closes[:-1] - 1).tolist(), strict=True))


def trading_period(daily: pd.DataFrame, first_decision: int) -> pd.DataFrame:
    """The rows of `daily` from the first decision to the end, or to the day of ruin."""
    ruined = np.flatnonzero(daily["equity"].to_numpy() <= 0)
    return daily.iloc[first_decision : ruined[0] + 1 if len(ruined) else None]


def trading_statistics(daily: pd.DataFrame, first_decision: int, periods_per_year: float) -> dict[str, float]:
    """The figures of a `Ledger`'s `daily` table. Only unit PnL takes in the rows before `first_decision`."""
    live = trading_period(daily, first_decision)
    equity, turnover = live["equity"].to_numpy(), live["turnover"].to_numpy()[1:]
    cost_free = curve_statistics(live["equity_before_costs"].to_numpy(), periods_per_year)
    totals = {name: float(live[name].sum()) for name in ("costs", "commission", "slippage", "borrow_fee")}
    traded = float(live["traded_value"].sum())
    before_trading_costs = equity[-1] - equity[0] + totals["commission"] + totals["slippage"]
    return {
        **curve_statistics(equity, periods_per_year),
        **{
            f"{name}_before_costs": cost_free[name]
            for name in ("final_equity", "total_return", "cagr", "sharpe", "sharpe_t_stat")
        },
        "unit_pnl_annual": STUDY_DAYS_PER_YEAR * float(daily["unit_pnl"].mean()),
        **totals,
        "traded_value": traded,
        "turnover": _mean(turnover[~np.isnan(turnover)]),
        "break_even_bps": 1e4 * _ratio(before_trading_costs, traded),
    }


def backtest_statistics(daily: pd.DataFrame, first_decision: int, periods_per_year: float) -> dict[str, Any]:
    """All the figures of one universe's `daily` table."""
    live = trading_period(daily, first_decision)
    return {
        **trading_statistics(daily, first_decision, periods_per_year),
        **alpha_and_beta(live["return"].to_numpy()[1:], live["benchmark_return"].to_numpy()[1:], periods_per_year),
        "yearly_returns": period_returns(live, "Y"),
        "monthly_returns": period_returns(live, "M"),
    }
