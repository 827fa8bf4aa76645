"""One optimised decision: from a mandate to a problem, and from its answer to the limits that bound."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Names
from ..config.mandate import Mandate
from ..costs.ahead import CostRates
from ..model.risk.model import RiskModel
from ..universe.window import Window
from .solver.problem import NET, Problem, Solution, gains_at_bounds

_SLACK = 1e-6  # a limit that is passed by less counts as kept


class Binding(NamedTuple):
    """A limit that bound on `places` symbols, sectors or factors.

    Attributes:
        multiplier: what one more unit of the setting would add to the objective, a year.
    """

    limit: str
    multiplier: float
    places: int


@dataclass(frozen=True, eq=False)
class Decision:
    """What is known on the bar. Arrays have shape (symbols,).

    Attributes:
        alpha: expected returns per bar.
        volumes: the usual money traded, as a share of equity. Only the limits on volume need it.
        sectors: only `max_sector` needs them.
        multiplier: the calibration of the risk model's forecasts.
    """

    mandate: Mandate
    alpha: Floats
    risk: RiskModel
    held: Floats
    costs: CostRates
    volumes: Floats | None
    sectors: Names | None
    periods_per_year: float
    multiplier: float = 1.0

    @classmethod
    def of(
        cls, window: Window, mandate: Mandate, alpha: Floats, risk: RiskModel, sectors: Names | None = None
    ) -> "Decision":
        """With the run's own holdings, costs, volumes and calibration, and by default its sectors."""
        by_volume = mandate.max_position_volume or mandate.max_participation
        volumes = window.usual_volume / window.equity if by_volume else None
        sectors = window.sectors if mandate.max_sector is not None and sectors is None else sectors
        year, multiplier = window.periods_per_year, window.risk_multiplier
        return cls(mandate, alpha, risk, window.held, window.cost_rates, volumes, sectors, year, multiplier)

    def problem(self) -> Problem:
        """The limits' rows are the net, the neutralized factors, and the sectors."""
        mandate, costs, invested = self.mandate, self.costs, 1 - self.mandate.cash_buffer
        low, high = (invested * end for end in mandate.net_range)
        gross, cap = invested * mandate.gross, np.minimum.reduce(list(self._caps().values()))
        if mandate.sides != "both" and (self.held * (1 if mandate.sides == "long" else -1) >= 0).all():
            low, high, gross = max(low, -gross), min(high, gross), math.inf  # on one side the two are one limit
        factors = self.risk.loadings[:, : mandate.neutralize].T
        rows = [np.ones((1, len(cap))), factors / np.abs(factors).max(axis=1, keepdims=True).clip(1e-300)]
        if mandate.max_sector is not None:
            assert self.sectors is not None
            rows.append(np.array([self.sectors == sector for sector in sorted(set(self.sectors))]))
        widths = np.append(np.zeros(len(factors)), [mandate.max_sector] * (sum(map(len, rows[2:])))).astype(float)
        return Problem(
            self.alpha - costs.skew / mandate.horizon - costs.long,
            *self.risk.as_factors(),
            mandate.risk_aversion,
            self.held,
            costs.linear / mandate.horizon,
            costs.impact / mandate.horizon,
            np.maximum(costs.short + costs.long, 0),
            lower=np.zeros(len(cap)) if mandate.sides == "long" else -cap,
            upper=np.zeros(len(cap)) if mandate.sides == "short" else cap,
            most_trade=self._of_volume(mandate.max_participation),
            rows=np.vstack(rows),
            row_lower=np.append(low, -widths),
            row_upper=np.append(high, widths),
            gross=gross,
            turnover=mandate.max_turnover or math.inf,
            volatility=(mandate.max_volatility or math.inf) / self.yearly,
        )

    @property
    def yearly(self) -> float:
        """Turns the model's volatility into the calibrated forecast for a year."""
        return self.multiplier * math.sqrt(self.periods_per_year)

    def missed(self, problem: Problem, weights: Floats) -> list[str]:
        """The limits that `weights` do not meet."""
        values = problem.rows @ weights
        rows = np.maximum(values - problem.row_upper, problem.row_lower - values)
        passed = {name: rows[places].max(initial=0) for name, places in self._rows().items()}
        passed |= {name: (np.abs(weights) - cap).max() for name, cap in self._caps().items()}
        passed["sides"] = {"both": 0, "long": -weights.min(), "short": weights.max()}[self.mandate.sides]
        passed["gross"] = np.abs(weights).sum() - self.mandate.gross * (1 - self.mandate.cash_buffer)
        passed["max_volatility"] = problem.volatility_of(weights) / problem.volatility - 1
        if self.mandate.neutralize > self.risk.loadings.shape[1]:
            passed["neutralize"] = math.inf
        return [name for name, excess in passed.items() if excess > _SLACK]

    def bindings(self, problem: Problem, solution: Solution) -> Iterator[Binding]:
        """The limits that have a price."""
        rows, gross, turnover, variance = solution.multipliers
        prices = {name: np.abs(rows[places]) for name, places in self._rows().items()}
        prices |= {"gross": np.array([gross]), "max_turnover": np.array([turnover])}
        low, high = self.mandate.net_range
        if problem.gross == math.inf and (high if rows[NET] > 0 else -low) > self.mandate.gross:
            prices["gross"] = prices.pop("net")  # on one side they share a row
        if variance:
            prices["max_volatility"] = np.array([2 * variance * problem.volatility / self.yearly])
        gains, weights = gains_at_bounds(problem, solution).sum(axis=0), solution.weights
        sizes = {name: (np.abs(weights), cap) for name, cap in self._caps().items()}
        for name, (size, cap) in (
            sizes | {"max_participation": (np.abs(weights - self.held), problem.most_trade)}
        ).items():
            if setting := getattr(self.mandate, name):
                prices[name] = (gains * cap / setting)[size > cap - 1e-7]
        for name, each in prices.items():
            if count := int(np.count_nonzero(each > 1e-12)):
                yield Binding(name, float(each.sum()) * self.periods_per_year, count)

    def _rows(self) -> dict[str, slice]:
        sectors = 1 + min(self.mandate.neutralize, self.risk.loadings.shape[1])
        return {"net": slice(1), "neutralize": slice(1, sectors), "max_sector": slice(sectors, None)}

    def _caps(self) -> dict[str, Floats]:
        return {
            "max_weight": np.full(len(self.held), self.mandate.max_weight or math.inf),
            "max_position_volume": self._of_volume(self.mandate.max_position_volume),
        }

    def _of_volume(self, share: float | None) -> Floats:
        if share is None:
            return np.full(len(self.held), math.inf)
        assert self.volumes is not None
        return share * self.volumes
