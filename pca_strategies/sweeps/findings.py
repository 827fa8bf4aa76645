"""From the outcomes of a universe's trials to their ranking, and the evidence on the best of them."""

import math
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Days, Floats, Mask
from ..config.grid import value_text
from ..data.universe import LoadedUniverse
from ..research.statistics import curve_statistics, sharpes
from ..research.summary import universe_facts
from ..research.verdict import FEWEST_RETURNS
from ..results import UniverseResult, strict_json
from .journal import Journal
from .overfitting import deflated_sharpe, luck_threshold, overfitting_probability, skew_and_kurtosis
from .search import Search
from .verdict import conclude, sweep_warnings
from .walk_forward import Handover, walk_forward

_LEADING = ("final_equity", "sharpe", "trial", "rank", "common_sharpe")


class Findings:
    """One universe's trials, once they have all ended.

    Args:
        data: the bars of the longest lookback.
        switches: the bars whose books the trials kept, counted back from the last.
    """

    def __init__(self, search: Search, universe: str, data: LoadedUniverse, switches: range, journal: Journal) -> None:
        self._search, self._universe, self._data, self._switches = search, universe, data, switches
        self._journal, self._per_year = journal, search.first.config.periods_per_year
        self._numbers = np.array(search.numbers_on(universe))
        self._errors, statistics, days = [], [], []
        for outcome in map(journal.__getitem__, self._numbers.tolist()):
            self._errors.append(outcome.error)
            statistics.append(outcome.statistics)
            days += [] if outcome.error else [len(outcome.returns)]
        self._statistics = pd.DataFrame(statistics, dtype=float)
        self._ran = self._numbers[np.array([not error for error in self._errors])]
        self._all_returns = np.full((max(days, default=0), len(self._ran)), np.nan, order="F")
        for column, (trial, length) in enumerate(zip(self._ran.tolist(), days, strict=True)):
            self._all_returns[len(self._all_returns) - length :, column] = journal[trial].returns
        self._returns = self._all_returns[len(self._all_returns) - min(days, default=0) :]  # on the common dates
        if search.has_ordinary:  # these may all have been waiting for something that they did not tell us of
            self._returns = self._returns[int(np.append(self._returns.any(axis=1), True).argmax()) :]

        enough = len(self._returns) >= FEWEST_RETURNS
        self._sharpes = sharpes(self._returns, 1) if enough else np.full(len(self._ran), np.nan)
        self._ruined = np.asarray((self._all_returns <= -1).any(axis=0))
        self._sharpes[self._ruined] = np.nan  # with its loss cut off at everything, it could even look good
        self._order = np.lexsort((-self._sharpes, self._ruined))  # NaN sorts last

    def _dates(self, count: int) -> Days:
        dates = self._data.prices.dates
        return dates[len(dates) - count :]

    def table(self) -> pd.DataFrame:
        """A row for each trial, in the grid's order."""
        grid = self._search.grid
        places = grid.places(np.arange(grid.size))
        swept = {key: _column(values)[at] for (key, values), at in zip(grid.axes.items(), places, strict=True)}
        ranking = {"rank": self._order.argsort() + 1.0, "common_sharpe": self._sharpes * math.sqrt(self._per_year)}
        figures = pd.concat([self._statistics, pd.DataFrame(ranking, self._ran - self._numbers[0])], axis=1)
        first_decisions = pd.to_datetime(figures.get("first_decision", figures["rank"]), unit="D").dt.as_unit("ns")
        figures = figures.assign(trial=self._numbers, first_decision=first_decisions, error=self._errors)
        figures = figures.reindex(columns=[*_LEADING, *figures.columns.difference(list(_LEADING), sort=False)])
        return pd.concat([pd.DataFrame({"universe": self._universe, **swept}), figures], axis=1)

    def result(self) -> UniverseResult:
        """The summary, with its verdict, and the tables of returns and of the walk-forward."""
        config, failed = self._search.first.config, len(self._numbers) - len(self._ran)
        summary = universe_facts(config.universes[self._universe], self._data)
        summary |= {"trials": len(self._ran), "failed": failed, "ruined": self._ruined.sum()}
        first_date = self._dates(len(self._returns) + 1)[0]
        summary |= {"first_date": first_date, "last_date": self._data.prices.dates[-1], "days": len(self._returns)}
        summary["most_days"] = len(self._all_returns)
        returns = pd.DataFrame(self._all_returns, columns=self._ran.astype(str), copy=False)
        returns.insert(0, "date", self._dates(len(returns)).astype("M8[ns]"))
        tables = {"returns": returns}
        summary |= dict.fromkeys(("best_trial", "best", "walk_forward"))
        if len(self._ran) and not np.isnan(self._sharpes[best := int(self._order[0])]):
            summary |= self._best(best) | {"walk_forward": self._walk(best, tables)}
        deaths = [death for death in self._journal.deaths() if self._numbers[0] <= death.trial <= self._numbers[-1]]
        summary |= {"lost_workers": [vars(death) for death in deaths], **conclude(summary)}
        errors = [(trial, error) for trial, error in zip(self._numbers, self._errors, strict=True) if error]
        summary["warnings"] = [*sweep_warnings(summary, self._search, errors), *self._data.prices.notes]
        return UniverseResult(strict_json(summary), tables)

    def _best(self, column: int) -> dict[str, Any]:
        sharpe, known = float(self._sharpes[column]), self._sharpes[~np.isnan(self._sharpes)]
        threshold = luck_threshold(len(self._ran), float(known.var(ddof=1)) if len(known) > 1 else 0.0)
        ranked = self._returns if len(known) == len(self._ran) else self._returns[:, ~np.isnan(self._sharpes)]
        moments = skew_and_kurtosis(self._returns[:, column])
        values = self._search.values_of(int(self._ran[column]))
        return {
            "best_trial": self._ran[column],
            "best": {key: value_text(value) if isinstance(value, type) else value for key, value in values.items()},
            "best_sharpe": sharpe * math.sqrt(self._per_year),
            "luck_threshold": threshold * math.sqrt(self._per_year),
            "deflated_sharpe": deflated_sharpe(sharpe, threshold, len(self._returns), *moments),
            "overfitting_probability": overfitting_probability(ranked),
        }

    def _walk(self, best: int, tables: dict[str, pd.DataFrame]) -> dict[str, Any] | None:
        """The walk-forward's figures. Its tables go into `tables`."""
        last, symbols = len(self._returns) - 1, len(self._data.prices.symbols)

        def handover(column: int, bar: int) -> Handover:
            outcome = self._journal[int(self._ran[column])]
            book = outcome.unpack_books(len(self._switches), symbols)[self._switches.index(last - bar)]
            return Handover(book[:symbols], book[symbols:-1], book[-1], outcome.trading_cost)

        settings = self._search.first.config.walk_forward
        gone: Mask = self._ruined & ~(self._returns <= -1).any(axis=0)
        if not (
            walk := walk_forward(self._returns, sorted(last - x for x in self._switches), settings, handover, gone)
        ):
            return None
        growth, dates = _growth(walk.returns), self._dates(len(walk.returns) + 1)
        hindsight = _growth(self._returns[-len(walk.returns) :, best])
        held = np.append(np.nan, self._ran[walk.columns])
        curves = {"date": dates.astype("M8[ns]"), "trial": held, "growth": growth, "best_growth": hindsight}
        bars, columns, past_sharpes, costs = map(np.array, zip(*walk.choices, strict=True))
        choices = {
            "date": self._dates(len(self._returns))[bars - 1].astype("M8[ns]"),
            "trial": self._ran[columns],
            "past_sharpe": past_sharpes * math.sqrt(self._per_year),
            "switch_cost": costs,
        }
        tables |= {"walk_forward": pd.DataFrame(curves), "choices": pd.DataFrame(choices)}
        solvent = growth[: np.count_nonzero(growth > 0) + 1]
        figures = curve_statistics(solvent, self._per_year)
        del figures["final_equity"]
        return figures | {
            "first_date": dates[0],
            "switches": np.count_nonzero(np.diff(columns)),
            "switch_costs": costs.sum(),
            "best_total_return": hindsight[-1] - 1,
        }


def _growth(returns: Floats) -> Floats:
    return np.append(1.0, (1 + returns).cumprod())


def _column(values: list[Any]) -> "np.ndarray[Any, Any]":
    """A key's values as a table can hold them: as they are if they are all numbers or all true or false."""
    kinds = {type(value) for value in values}
    return np.array(values if kinds <= {int, float} or kinds == {bool} else list(map(value_text, values)))
