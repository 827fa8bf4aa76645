"""`ps.optimize`: one problem, by symbol."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..config.mandate import Mandate
from ..config.run import check_params
from ..config.settings import RANK_ONLY, ExecutionSettings
from ..costs.ahead import CostRates
from ..errors import ConfigError, DataError, some_of
from ..model.risk.model import RiskModel
from ..universe.window import Window
from .decision import Decision
from .solver.solve import solve

_LIMITS = [key for key in Mandate.model_fields if key not in (*RANK_ONLY, "ic", "rebalance")]
_COSTS = ("commission_bps", "slippage_bps", "borrow_bps")


def optimize(
    expected_returns: Any,
    model: Any,
    held: Any = None,
    *,
    window: Window | None = None,
    sectors: Any = None,
    periods_per_year: float | None = None,
    **settings: Any,
) -> "pd.Series[float]":
    """The best weights, by symbol. Its `attrs` have the `multipliers` of the limits that bound, and those `missed`.

    Args:
        expected_returns: per bar. Like `held` and `sectors`, a Series, a dict, or an array in the model's order.
        model: from `ps.risk_model`, or `window.risk`.
        held: the weights now. By default none, or the window's.
        window: inside a strategy. It gives the run's own costs, volumes, sectors, calibration and year.
        **settings: the optimiser's keys of `portfolio`; and without a window, the three flat costs of `execution`.
    """
    check_params(settings, dict.fromkeys([*_LIMITS, *(() if window else _COSTS)]), ())
    risk: RiskModel = getattr(model, "arrays", model)
    if not isinstance(risk, RiskModel):
        raise DataError("`model` must come from ps.risk_model, or be window.risk.")
    symbols = pd.Index(range(len(risk.specific_variances)) if risk.symbols is None else risk.symbols)
    mandate = Mandate.pick(settings).check()
    mandate.check_room("max_weight", len(symbols), "symbols")
    if (mandate.max_position_volume or mandate.max_participation) and not window:
        raise ConfigError("the limits on volume need a strategy's `window`. Give it, or use max_weight.")
    if mandate.max_sector is not None and sectors is None and not window:
        raise ConfigError("needs `sectors` by symbol. Give them.", ("max_sector",))
    if window and not np.array_equal(window.symbols, symbols):
        raise DataError("with a `window`, the model must be of window.symbols, as window.risk is.")
    sectors = None if sectors is None else _by_symbol(sectors, symbols).fillna("").to_numpy(str)
    alpha = _numbers(expected_returns, symbols, "expected_returns")
    if window:
        decision = Decision.of(window, mandate, alpha, risk, sectors)
    else:
        periods_per_year = periods_per_year or float(getattr(model, "periods_per_year", 252))
        costs = _flat_costs(settings, len(symbols), periods_per_year)
        decision = Decision(mandate, alpha, risk, np.zeros(len(symbols)), costs, None, sectors, periods_per_year)
    if held is not None:
        decision = replace(decision, held=_numbers(held, symbols, "held"))
    solution = solve(problem := decision.problem())
    weights = pd.Series(solution.weights + 0.0, symbols, name="weight")
    multipliers = {binding.limit: binding.multiplier for binding in decision.bindings(problem, solution)}
    weights.attrs = {"multipliers": multipliers, "missed": decision.missed(problem, solution.weights)}
    return weights


def _by_symbol(given: Any, symbols: "pd.Index[Any]") -> "pd.Series[Any]":
    if hasattr(given, "items"):
        if (series := pd.Series(given)).index.has_duplicates:
            raise DataError(f"{series.index[series.index.duplicated()][0]} is given twice. Keep one.")
        return series.reindex(symbols)
    if np.shape(given) != (len(symbols),):
        raise DataError(f"an array must have one value for each of the model's {len(symbols)} symbols.")
    return pd.Series(given, symbols)


def _numbers(given: Any, symbols: "pd.Index[Any]", name: str) -> Floats:
    labelled = given.items() if hasattr(given, "items") else ()
    if unknown := [str(symbol) for symbol, value in labelled if symbol not in symbols and abs(value) > 0]:
        raise DataError(f"{name} has {some_of(unknown)}, which the risk model does not cover. Leave those out.")
    values = np.asarray(_by_symbol(given, symbols).astype(float).fillna(0), np.float64)
    if np.isinf(values).any():
        raise DataError(f"{name} must be finite.")
    return values


def _flat_costs(settings: dict[str, Any], count: int, periods_per_year: float) -> CostRates:
    execution = ExecutionSettings.pick({key: settings[key] for key in _COSTS if key in settings})
    if execution.files:
        raise ConfigError("must be a number here.", (next(iter(execution.files)),))
    commission, slippage, borrow = (np.full(count, getattr(execution, key) / 1e4) for key in _COSTS)
    none = np.zeros(count)
    return CostRates(commission + slippage, none, none, none, borrow / periods_per_year)
