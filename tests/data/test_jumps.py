"""Splits, slips and wrong levels: when a run stops to ask, and what each answer does."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pca_strategies as ps
from markets import SMALL, backtest, clean_market, long_table

UNSAID = {"jumps": None, "adjusted": None}


class Hold(ps.PortfolioStrategy):
    def weights(self, window):
        return dict.fromkeys(["S000", "S001", "S002"], 0.3)


def hold(closes, universe=UNSAID, **config):
    strategy = {"name": Hold, "lookback": 10, "n_factors": 1, "rebalance": 1000}
    return backtest(closes, strategy, small=False, universe=universe, **config)


def listed(error):
    return Path(re.search(r"is (\S+\.csv)", str(error.value))[1])


@settings(max_examples=15)
@given(st.sampled_from([100, 0.01, 1000]), st.integers(1, 130), st.sampled_from(["panel", "feeds"]))
def test_a_unit_slip_makes_no_pnl_and_no_fill_however_long(unit, bars, engine):
    closes = clean_market(1, symbols=4, bars=170) ** 0.3
    slipped, execution = closes.copy(), {"engine": engine, "delisting_return": -0.5}
    slipped.iloc[30 : 30 + bars, 0] *= unit
    true, result = hold(closes, execution=execution), hold(slipped, execution=execution)
    assert result.fills.equals(true.fills)
    assert result.summary["final_equity"] == pytest.approx(true.summary["final_equity"])
    assert result.daily["return"].abs().max() < 0.05


def test_a_run_that_starts_and_ends_inside_a_slip_knows_of_it():
    closes = clean_market(1, symbols=4)
    closes.iloc[10:80, 0] *= 100
    result = hold(
        long_table(closes, open=closes), start=closes.index[30], end=closes.index[70], execution={"fill": "next_open"}
    )
    assert set(result.fills["symbol"]) == {"S001", "S002"}


@pytest.mark.parametrize("row", [40, 88])
def test_a_change_of_unit_stops_any_source_and_is_repaired(row):
    closes = clean_market(1, symbols=4)
    changed = closes.copy()
    changed.iloc[row:, 1] *= 100
    with pytest.raises(ps.DataError, match="change its unit.*S001"):
        hold(long_table(changed, adj_close=changed))
    np.testing.assert_allclose(hold(changed, {"jumps": "repair"}).daily["equity"], hold(closes).daily["equity"])


@pytest.mark.parametrize("bars", [2, 20])
def test_a_level_stops_only_a_book_that_holds_it(bars):
    closes = clean_market(1, symbols=4)
    held, unheld = closes.copy(), closes.copy()
    held.iloc[30 : 30 + bars, 0] *= 4.5
    unheld.iloc[30 : 30 + bars, 3] *= 4.5
    with pytest.raises(ps.DataError, match="holds a symbol through.*S000 on 2021-02-15"):
        hold(held)
    true = hold(closes).summary["final_equity"]
    assert hold(unheld).summary["final_equity"] == true
    assert hold(held, {"jumps": "real"}).daily["equity"].max() > 1.8e6
    assert hold(held, {"jumps": "repair"}).daily["equity"].max() < 1.3e6


def test_a_level_that_nobody_has_vouched_for_is_not_bought_into():
    closes = clean_market(1, symbols=4)
    closes.iloc[10:25, 0] /= 4.5
    assert hold(closes).fills.query("symbol == 'S000'")["date"].tolist() == [closes.index[25]]


def test_a_sweep_stops_to_ask_and_leaves_only_the_list(tmp_path):
    closes = clean_market(1, symbols=6)
    closes.iloc[40:45, 0] *= 4.5
    closes.to_csv(tmp_path / "prices.csv")
    config = {
        "universes": {"a": {"path": tmp_path / "prices.csv"}},
        "strategy": SMALL,
        "sweep": {"strategy.top_n": [1, 3]},
    }
    with pytest.raises(ps.DataError, match="universe a: the book holds") as error:
        ps.sweep(config, tmp_path / "runs/one", progress=False)
    assert list((tmp_path / "runs").iterdir()) == [listed(error)]


@pytest.fixture
def raw():
    """A 2-for-1 split, a 1-for-10 reverse split, and a real crash that lands on 4."""
    true = clean_market(2, symbols=4)
    true.iloc[60:, 2] /= 4
    closes = true.copy()
    closes.iloc[:30, 0] *= 2
    closes.iloc[:45, 1] /= 10
    return true, long_table(closes, open=closes, volume=(1e9 / closes).round())


def test_a_reviewed_list_is_followed_row_by_row(raw, tmp_path):
    true, prices = raw
    with pytest.raises(ps.DataError, match="look unadjusted") as error:
        hold(prices)
    table = pd.read_csv(listed(error))
    assert table[["symbol", "action", "ratio"]].to_numpy().tolist() == [
        ["S000", "split", 2],
        ["S001", "split", 0.1],
        ["S002", "split", 4],
    ]
    assert (table["volume"] / table["usual_volume"]).tolist() == pytest.approx([2, 0.1, 4], rel=0.25)

    table.loc[2, "action"] = "Real"
    table["date"] = pd.to_datetime(table["date"]).dt.strftime("%d.%m.%Y")
    table.to_csv(path := tmp_path / "reviewed.csv", sep=";", decimal=",", index=False)
    np.testing.assert_allclose(
        hold(prices, {"jumps": path, "adjusted": None}).daily["equity"], hold(true, {}).daily["equity"]
    )

    table[1:].to_csv(path, index=False)
    with pytest.raises(ps.DataError, match=r"look unadjusted for splits: S000 on [^,]*\. ") as error:
        hold(prices, {"jumps": path, "adjusted": None})
    assert pd.read_csv(listed(error))["action"].tolist() == ["split", "split", "real"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2021-02-15,S000,splt,2", "Did you mean 'split'"),
        ("2021-02-15,S000,split,", "needs a ratio"),
        ("2021-02-15,S000,split,0.5", "do not show"),
        ("2021-02-16,S000,split,2", "do not show"),
        ("2021-02-15,NONE,split,2", "matches no price"),
        ("2021-02-15,S000,split,2\n2021-02-15,S000,real,", "listed twice"),
    ],
)
def test_a_row_that_cannot_be_followed_is_named(raw, tmp_path, row, message):
    (tmp_path / "reviewed.csv").write_text(f"date,symbol,action,ratio\n{row}\n")
    with pytest.raises(ps.DataError, match=message):
        hold(raw[1], {"jumps": tmp_path / "reviewed.csv"})


def test_adjusted_closes_are_not_asked_about_and_never_repaired(raw):
    true = raw[0]
    for prices, universe in ((long_table(true, adj_close=true), UNSAID), (true, {"jumps": "repair", "adjusted": True})):
        summary = hold(prices, universe).summary
        assert summary["final_equity"] == hold(true, {}).summary["final_equity"]
        assert "dividends" not in " ".join([summary["verdict"], *summary["warnings"]])


def test_a_split_outside_the_period_or_the_members_is_not_asked_about(raw):
    assert hold(raw[1], end="2021-02-10").summary["traded_value"]
    closes = clean_market(0)
    closes.iloc[:30, 13] *= 2
    assert hold(closes, UNSAID | {"members": ["S000", "S001", "S002"]}).summary["traded_value"]


def test_simulated_prices_have_no_splits():
    config = {"universes": {"a": {"source": "simulated", "size": 600, "seed": 3}}, "analyzers": [], "strategy": SMALL}
    assert ps.run(config)["a"].summary["warnings"] == [
        "The prices are simulated. They say nothing about any real market."
    ]


def test_real_adjusted_closes_pass_and_the_same_with_splits_put_back_stop(reference):
    closes = ps.read_prices(reference / "data/prices/sp500.parquet").close
    ps.panel_cerebro(closes)
    for column, ratio in enumerate([2, 2, 3, 2, 7, 2, 4, 2, 2, 2, 0.2, 2]):
        closes.iloc[: 100 + 90 * column, 20 * column] *= ratio
    with pytest.raises(ps.DataError, match="look unadjusted"):
        ps.panel_cerebro(closes)


def test_a_last_price_in_pence_is_no_takeover():
    closes = clean_market(1, symbols=4)
    closes.iloc[50, 0], closes.iloc[51:, 0] = 100 * closes.iloc[50, 0], np.nan
    with pytest.raises(ps.DataError, match="change its unit.*S000"):
        hold(closes)
