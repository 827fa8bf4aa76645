"""From a universe's settings to its prices."""

import datetime
from dataclasses import replace

import numpy as np
import pandas as pd

from ..arrays import Names
from ..config.universes import AnyUniverse, FilesUniverse, OnlineUniverse, ReadOptions
from ..errors import DataError
from .files import read_files, read_frame, read_series
from .files.finding import file_hashes
from .files.lists import SYMBOL_HEADERS, read_columns, symbol_key
from .prices import Prices
from .simulated import simulate

EARLIEST = datetime.date(1927, 12, 30)
"""Where a download starts if nothing says otherwise."""


def load_prices(
    universe: AnyUniverse, symbols: list[str], since: datetime.date, until: datetime.date | None, ranges: bool
) -> Prices:
    """All that `universe` names. `symbols`, `since` and `until` are for a download; `ranges` adds highs and lows."""
    if isinstance(universe, FilesUniverse):
        prices = read_files(universe.path, universe, ranges)
    elif isinstance(universe, OnlineUniverse):
        prices = _download(universe, symbols, since, until, ranges)
    else:
        prices = simulate(universe.size, universe.bars, universe.seed)
    if universe.sectors:
        prices = replace(prices, sectors=_sectors(universe.sectors, prices.symbols))
    extra = {name: read_series(path, ReadOptions()) for name, path in universe.extra.items()}
    hashes = file_hashes(universe.path, universe.exclude) if isinstance(universe, FilesUniverse) else {}
    for path in (*universe.extra.values(), universe.sectors, None if universe.index else universe.members):
        hashes |= file_hashes(path, []) if isinstance(path, str) else {}
    return replace(prices, extra=extra, file_hashes=hashes)


def _download(
    universe: OnlineUniverse, symbols: list[str], since: datetime.date, until: datetime.date | None, ranges: bool
) -> Prices:
    from .online.download import download
    from .online.fred import Fred
    from .online.yahoo import Yahoo, as_quoted

    found = download(Yahoo() if universe.source == "yahoo" else Fred(), symbols, since, until, universe.refresh)
    frames = {name: as_quoted(rows) if universe.source == "yahoo" else rows for name, rows in found.rows.items()}
    table = pd.concat(frames, names=["symbol", "date"])
    # Whatever else the cache may hold, the same config reads the same bars.
    table = table[table.index.get_level_values("date") >= pd.Timestamp(since)]
    return replace(read_frame(table, ReadOptions(), ranges), unavailable=found.unavailable, notes=found.notes)


def _sectors(path: str, symbols: Names) -> Names:
    table = read_columns(path, {"symbol": SYMBOL_HEADERS, "sector": "sector gicssector industry"})
    known = dict(zip(map(symbol_key, table["symbol"]), table["sector"], strict=True))
    sectors = np.array([known.get(symbol_key(symbol), "") for symbol in symbols], dtype=object)
    if not sectors.any():
        raise DataError(f"{path} has a sector for none of the symbols, such as {symbols[0]}. Check the file.")
    return sectors
