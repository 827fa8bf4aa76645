"""The risk that the model sees in the portfolio, against the risk that came."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from pca_strategies.arrays import Floats
from pca_strategies.model.tracking import Tracked
from pca_strategies.universe.window import Window

from .base import FactorAnalyzer, timestamps

_REALISED_BARS = 21


class FactorRisk(FactorAnalyzer):
    """Records `factor_exposures` and `risk_forecast`, which docs/diagnostics.md describes."""

    def start(self) -> None:
        super().start()
        self._exposures: list[Floats] = []
        self._money: list[Floats] = []
        self._variances: list[tuple[float, float]] = []
        self._next_returns: dict[datetime.date, float] = {}
        self._yesterday: tuple[datetime.date, Floats] | None = None

    def record(self, window: Window | None) -> None:
        """Join today's return, of yesterday's holdings, to yesterday's forecast."""
        if self._yesterday:
            self._next_returns[self._yesterday[0]] = float(self._yesterday[1].dot(self.account.quotes.returns))
        self._yesterday = self.account.bar.date, self.account.held_weights
        super().record(window)

    def record_factors(self, window: Window, tracked: Tracked) -> None:
        """Forecast with the components, and with each holding's remaining variance taken as independent."""
        model, held = tracked.model, window.held.nonzero()[0]
        weights, loadings = window.held[held], model.loadings[held]
        exposures = weights @ loadings
        specific = window.returns_of(held).var(axis=0, ddof=1) - loadings**2 @ model.eigenvalues
        self._variances.append((float(exposures**2 @ model.eigenvalues), float(weights**2 @ specific.clip(0))))
        self._exposures.append(exposures)
        self._money.append(window.held @ model.shocks(self.periods_per_year) * self.account.statement.equity)

    def tables(self) -> dict[str, pd.DataFrame]:
        """The two tables. Volatilities are annualised."""
        factor, specific = self.periods_per_year * np.array(self._variances).reshape(-1, 2).T
        following = pd.Series([self._next_returns.get(date, np.nan) for date in self.dates], dtype=float)
        ahead = following.rolling(_REALISED_BARS).std().shift(1 - _REALISED_BARS)
        forecast = {
            "date": timestamps(self.dates),
            "factor_volatility": np.sqrt(factor),
            "specific_volatility": np.sqrt(specific),
            "forecast_volatility": np.sqrt(factor + specific),
            "next_return": following,
            "realised_volatility": ahead * np.sqrt(self.periods_per_year),
        }
        exposures = self.component_table(exposure=self._exposures, shock_money=self._money)
        return {"factor_exposures": exposures, "risk_forecast": pd.DataFrame(forecast)}

    def figures(self, tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
        """The standard deviation of returns over their forecasts: above 1, the model understates the risk."""
        invested = tables["risk_forecast"][tables["risk_forecast"]["forecast_volatility"] > 0]
        standardised = invested["next_return"] / invested["forecast_volatility"] * np.sqrt(self.periods_per_year)
        return {"realised_over_forecast": standardised.std()}
