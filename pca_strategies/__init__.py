"""Exact, fast backtests of PCA factor strategies: a Backtrader plugin."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

from .version import VERSION

if TYPE_CHECKING:
    from .data.files import read_prices as read_prices
    from .data.prices import Prices as Prices
    from .errors import ConfigError as ConfigError
    from .errors import DataError as DataError
    from .errors import RunFolderError as RunFolderError
    from .errors import StrategyError as StrategyError
    from .errors import UserError as UserError
    from .report import figures as figures
    from .research.api import check as check
    from .research.api import panel_cerebro as panel_cerebro
    from .research.api import run as run
    from .research.api import targets as targets
    from .research.comparison import compare as compare
    from .research.factor_steps import changes as changes
    from .research.factor_steps import decompose as decompose
    from .research.factor_steps import reconstruct as reconstruct
    from .research.factor_steps import rolling_eigenvectors as rolling_eigenvectors
    from .research.factor_steps import rolling_shocks as rolling_shocks
    from .research.factor_steps import similarity as similarity
    from .research.factor_steps import variance_explained as variance_explained
    from .research.run_folder import load_run as load_run
    from .research.study import factors as factors
    from .results import RunResult as RunResult
    from .results import SweepResult as SweepResult
    from .strategies.base import PortfolioStrategy as PortfolioStrategy
    from .strategies.base import RankingStrategy as RankingStrategy
    from .strategies.pca_momentum import PCAMomentum as PCAMomentum
    from .strategies.pca_stat_arb import PCAStatArb as PCAStatArb
    from .strategies.residual_momentum import ResidualMomentum as ResidualMomentum
    from .strategies.window import Window as Window
    from .sweeps.api import sweep as sweep

__version__ = VERSION

# Run from a checkout, this folder hides the installed package, which alone contains `analyzers`.
__path__ = pkgutil.extend_path(__path__, __name__)

# Names load on first use, so that `--help` and a config error do not wait for NumPy and pandas.
_HOMES = {
    "ConfigError": "errors",
    "DataError": "errors",
    "PCAMomentum": "strategies.pca_momentum",
    "PCAStatArb": "strategies.pca_stat_arb",
    "PortfolioStrategy": "strategies.base",
    "Prices": "data.prices",
    "RankingStrategy": "strategies.base",
    "ResidualMomentum": "strategies.residual_momentum",
    "RunFolderError": "errors",
    "RunResult": "results",
    "SweepResult": "results",
    "StrategyError": "errors",
    "UserError": "errors",
    "Window": "strategies.window",
    "check": "research.api",
    "panel_cerebro": "research.api",
    "targets": "research.api",
    "changes": "research.factor_steps",
    "decompose": "research.factor_steps",
    "reconstruct": "research.factor_steps",
    "rolling_eigenvectors": "research.factor_steps",
    "rolling_shocks": "research.factor_steps",
    "similarity": "research.factor_steps",
    "variance_explained": "research.factor_steps",
    "compare": "research.comparison",
    "figures": "report",
    "factors": "research.study",
    "load_run": "research.run_folder",
    "read_prices": "data.files",
    "run": "research.api",
    "sweep": "sweeps.api",
}


def __getattr__(name: str) -> Any:
    if name == "analyzers":
        return importlib.import_module(f"{__name__}.analyzers")
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, "analyzers", "__version__"]
