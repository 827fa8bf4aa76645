"""From a universe's settings to its prices."""

from dataclasses import replace

import numpy as np

from ..arrays import Names
from ..config.universes import AnyUniverse, FilesUniverse, ReadOptions
from ..errors import DataError
from .files import read_files, read_series
from .files.lists import SYMBOL_HEADERS, read_columns, symbol_key
from .prices import Prices
from .simulated import simulate


def load_prices(universe: AnyUniverse, ranges: bool = False) -> Prices:
    """Read or generate all that `universe` names, with highs and lows if `ranges` asks for them."""
    if isinstance(universe, FilesUniverse):
        prices = read_files(universe.path, universe, ranges)
    else:
        prices = simulate(universe.size, universe.bars, universe.seed)
    if universe.sectors:
        prices = replace(prices, sectors=_sectors(universe.sectors, prices.symbols))
    for name, path in universe.extra.items():
        table, hashes = read_series(path, ReadOptions())
        prices = replace(prices, extra=prices.extra | {name: table}, file_hashes=prices.file_hashes | hashes)
    return prices


def _sectors(path: str, symbols: Names) -> Names:
    table = read_columns(path, {"symbol": SYMBOL_HEADERS, "sector": "sector gicssector industry"})
    known = dict(zip(map(symbol_key, table["symbol"]), table["sector"], strict=True))
    sectors = np.array([known.get(symbol_key(symbol), "") for symbol in symbols], dtype=object)
    if not sectors.any():
        raise DataError(f"{path} has a sector for none of the symbols, such as {symbols[0]}. Check the file.")
    return sectors
