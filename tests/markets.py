"""Small markets for tests, and ways to run the product on them."""

import tempfile
from pathlib import Path

import backtrader as bt
import numpy as np
import pandas as pd

import pca_strategies as ps

SMALL = {"lookback": 20, "n_factors": 2, "top_n": 3}


def clean_market(seed, symbols=14, bars=90):
    """Closes, dates × symbols, with two factors and no defects."""
    random = np.random.default_rng(seed)
    returns = random.normal(0, 0.01, (bars, 2)) @ random.normal(0.5, 1, (2, symbols))
    returns += random.normal(0, 0.01, (bars, symbols))
    dates = pd.bdate_range("2021-01-04", periods=bars, name="date").as_unit("ns")
    names = pd.Index([f"S{number:03d}" for number in range(symbols)], name="symbol")
    return pd.DataFrame(50 * np.cumprod(1 + returns, axis=0), dates, names)


def dirty_market(seed, symbols=24, bars=170):
    """Closes with late listings, delistings, gaps, halts, bad ticks, crashes, a stale price and a stray date."""
    closes = clean_market(seed, symbols, bars)
    random = np.random.default_rng(seed + 1)
    values = closes.to_numpy(copy=True)
    for defect in range(18):
        column, bar = random.integers(symbols), random.integers(1, bars)
        match defect % 9:
            case 0:
                values[: bar // 2, column] = np.nan
            case 1:
                values[bar:, column] = np.nan
            case 2 | 3:
                values[bar : bar + random.integers(1, 12), column] = np.nan
            case 4:
                values[bar : bar + random.integers(60, 66), column] = np.nan
            case 5:
                values[bar, column] *= random.choice([0.01, 100])
            case 6:
                values[bar:, column] *= random.choice([0.2, 3.5])
            case 7:
                values[bar : bar + 25, column] = values[bar, column]
            case 8:
                values[bar, column] = random.choice([0, -1, np.inf])
    values[random.random(values.shape) < 0.01] = np.nan
    values[random.integers(12, bars), 2:] = np.nan
    return pd.DataFrame(values, closes.index, closes.columns)


def opens_for(closes, seed=0):
    """Opens near the closes, a few of them missing."""
    random = np.random.default_rng(seed)
    return (closes * random.lognormal(0, 0.01, closes.shape)).mask(random.random(closes.shape) < 0.01)


def long_table(closes, **others):
    """A row per date and symbol."""
    panels = {"close": closes, **others}
    return pd.DataFrame({name: panel.stack(future_stack=True) for name, panel in panels.items()}).reset_index()


def backtest(prices, strategy=None, small=True, universe=None, **config):
    """The product's result for one universe, given as closes or as a long table. Its jumps are real."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "prices.parquet")
        prices.to_parquet(path)
        universes = {"only": {"source": "files", "path": path, "jumps": "real", "adjusted": True} | (universe or {})}
        return ps.run({"universes": universes, "strategy": (SMALL if small else {}) | (strategy or {}), **config})[
            "only"
        ]


def stock_cerebro(closes, opens=None, csv_folder=None, csv_every=1, **options):
    """A plain Cerebro that charges 5 bp. With `csv_folder`, every `csv_every`-th feed is a CSV file."""
    cerebro = bt.Cerebro(**options)
    for number, symbol in enumerate(closes):
        close, opening = closes[symbol], (closes if opens is None else opens)[symbol]
        bars = pd.DataFrame({"open": opening, "high": close, "low": close, "close": close, "volume": 1}).dropna()
        if csv_folder and number % csv_every == 0:
            bars.to_csv(path := csv_folder / f"{symbol}.csv")
            cerebro.adddata(bt.feeds.GenericCSVData(dataname=str(path), dtformat="%Y-%m-%d", openinterest=-1), symbol)
        else:
            cerebro.adddata(bt.feeds.PandasData(dataname=bars), symbol)
    cerebro.broker.setcash(1e6)
    cerebro.broker.setcommission(commission=5e-4)
    return cerebro
