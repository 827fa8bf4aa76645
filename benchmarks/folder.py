"""Times reading a folder of 500 five-year CSV files, beside a plain pandas loop.

Usage: python benchmarks/folder.py
"""

import tempfile
import timeit
from functools import partial
from pathlib import Path

import pandas as pd
from timing import describe_machine

import pca_strategies as ps
from pca_strategies.data.files import dates
from pca_strategies.data.simulated import simulate

SPELLINGS = {"ISO": "%Y-%m-%d", "US": "%m/%d/%Y", "with a zone": "%Y-%m-%d 00:00:00+09:00", "compact": "%Y%m%d"}


def write_folder(folder: Path, closes: pd.DataFrame) -> None:
    """One file per symbol, as Yahoo's download button saved them."""
    for symbol, close in closes.items():
        prices = dict.fromkeys(("Open", "High", "Low", "Close", "Adj Close"), close.dropna().map("{:.6f}".format))
        pd.DataFrame(prices).assign(Volume=1_234_500).rename_axis("Date").to_csv(folder / f"{symbol}.csv")


def read_afresh(folder: Path) -> pd.DataFrame:
    """A run reads its folder once, so no turn may use the dates that the last one parsed."""
    for function in vars(dates).values():
        if hasattr(function, "cache_clear"):
            function.cache_clear()
    return ps.read_prices(folder).close


def read_with_pandas(folder: Path) -> list[pd.DataFrame]:
    """The loop checks nothing, and does not line the files up."""
    return [pd.read_csv(path, parse_dates=["Date"]) for path in folder.iterdir()]


def main() -> None:
    """Print the best of seven turns each, for each spelling of the dates."""
    closes = simulate(500, 1257, seed=0).close
    print(describe_machine())
    print(f"{'dates':12}{'read_prices':>12}{'pandas.read_csv':>17}")
    for name, spelling in SPELLINGS.items():
        with tempfile.TemporaryDirectory() as scratch:
            write_folder(folder := Path(scratch), closes.set_axis(pd.DatetimeIndex(closes.index).strftime(spelling)))
            readers = partial(read_afresh, folder), partial(read_with_pandas, folder)
            turns = [[timeit.timeit(read, number=1) for read in readers] for _ in range(7)]
        ours, theirs = map(min, zip(*turns, strict=True))
        print(f"{name:12}{ours:10.3f} s{theirs:15.3f} s")


if __name__ == "__main__":
    main()
