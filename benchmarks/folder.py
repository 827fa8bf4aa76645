"""Times reading a folder of 500 five-year CSV files, beside a plain pandas loop.

Usage: python benchmarks/folder.py
"""

import statistics
import tempfile
import timeit
from pathlib import Path

import pandas as pd
from timing import describe_machine

import pca_strategies as ps
from pca_strategies.data.simulated import simulate


def write_folder(folder: Path) -> None:
    """One file per symbol, as Yahoo's download button saved them."""
    closes = simulate(500, 1257, seed=0).close
    for symbol, close in closes.items():
        prices = dict.fromkeys(("Open", "High", "Low", "Close", "Adj Close"), close.dropna())
        bars = pd.DataFrame(prices).assign(Volume=1_234_500).rename_axis("Date")
        bars.to_csv(folder / f"{symbol}.csv", float_format="%.6f")


def main() -> None:
    """Print the median of nine turns each."""
    with tempfile.TemporaryDirectory() as scratch:
        write_folder(folder := Path(scratch))
        readers = {
            "read_prices": lambda: ps.read_prices(folder).close,
            "pandas.read_csv": lambda: [pd.read_csv(path, parse_dates=["Date"]) for path in folder.iterdir()],
        }
        turns = [[timeit.timeit(read, number=1) for read in readers.values()] for _ in range(9)]
    print(describe_machine())
    for name, seconds in zip(readers, zip(*turns, strict=True), strict=True):
        print(f"{name:16}{statistics.median(seconds):6.3f} s")


if __name__ == "__main__":
    main()
