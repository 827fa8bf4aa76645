"""From a universe's settings to its prices."""

from ..config.universes import AnyUniverse, FilesUniverse
from .files import read_files
from .prices import Prices
from .simulated import simulate


def load_prices(universe: AnyUniverse) -> Prices:
    """Read or generate all the prices that `universe` names."""
    if isinstance(universe, FilesUniverse):
        return read_files(universe.path, universe)
    return simulate(universe.size, universe.bars, universe.seed)
