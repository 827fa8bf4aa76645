import subprocess

import numpy as np
import pytest

import pca_strategies as ps
from markets import backtest, clean_market
from processes import COMMAND


class Long(ps.PortfolioStrategy):
    def weights(self, window):
        return np.full(len(window), 0.1)


@pytest.fixture(scope="module")
def closes():
    closes = clean_market(0, symbols=8)
    closes.iloc[:30, 0] = closes.iloc[80:, 1] = closes.iloc[[40, 41, 42], 2] = np.nan
    closes.iloc[30:55, 3] = closes.iloc[30, 3]
    closes.iloc[50, 4] *= 100
    closes.iloc[50:, 5] /= 2
    closes.iloc[50:, 6] /= 10
    return closes


@pytest.fixture(scope="module")
def result(closes):
    return backtest(
        closes,
        {"name": Long, "lookback": 20, "max_gap": 0},
        small=False,
        universe={"adjusted": None},
        portfolio={"rebalance": 100},
    )


def test_each_fault_is_put_down_to_its_symbol(result):
    assert result.summary["quality"] == {
        "late_start": {"S000": 30},
        "early_end": {"S001": 10},
        "gaps": {"S002": 3},
        "longest_stale": {"S003": 24},
        "suspect_ticks": {"S004": 1, "S006": 1},
        "possible_splits": {"S005": 1, "S006": 1},
        "spikes": {},
        "ineligible": {
            "not_member": 0,
            "no_price": 11 + 10 + 3,
            "too_new": 19,
            "low_coverage": 17,
            "large_move": 20 + 19,
            "constant": 6,
            "price_or_volume": 0,
        },
    }


def test_the_pnl_of_suspect_moves_is_told(result, closes):
    held = result.fills.groupby("symbol")["shares"].sum()
    moves = {"S005": closes["S005"].diff().iloc[50], "S006": closes["S006"].diff(2).iloc[51]}
    expected = sum(held[symbol] * move for symbol, move in moves.items())
    assert result.summary["suspect_pnl"] == pytest.approx(expected)
    assert f"{expected:+,.0f}" in " ".join(result.summary["warnings"])


def test_check_lists_the_faulty_symbols(closes, tmp_path):
    closes = closes.add_prefix("[/b]")
    closes.to_csv(tmp_path / "prices.csv")
    (tmp_path / "config.yaml").write_text(
        "universes: {a: {path: prices.csv, jumps: real}}\nstrategy: {lookback: 20, top_n: 2}"
    )
    done = subprocess.run([COMMAND, "check", tmp_path / "config.yaml"], capture_output=True, text=True, check=True)
    assert [symbol in done.stdout for symbol in closes] == [True] * 7 + [False]
