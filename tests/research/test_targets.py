import subprocess

import pandas as pd
import pytest

import pca_strategies as ps
from markets import SMALL, clean_market, long_table
from processes import COMMAND


class Fixed(ps.PortfolioStrategy):
    def weights(self, window):
        return {"BRK.B": 0.5, "=SUM": -0.25}


@pytest.fixture
def config(tmp_path):
    """On the last day the quoted prices are 30, 40 and 50, and the adjusted ones half of that."""
    closes = clean_market(0, symbols=3, bars=25).set_axis(pd.Index(["BRK.B", "=SUM", "NA"], name="symbol"), axis=1)
    closes *= [30, 40, 50] / closes.iloc[-1]
    long_table(closes, adj_close=closes / 2).to_csv(tmp_path / "prices.csv")
    return {"universes": {"a": {"path": tmp_path / "prices.csv"}}, "strategy": {"name": Fixed, "lookback": 20}}


def test_orders_are_whole_shares_at_unadjusted_prices(config, tmp_path):
    (tmp_path / "held.csv").write_text("My account\n\nTicker;Quantity\nbrk-b;4\nbrk-b;6\nNA;2\nXYZ;5\nCash;600\n")
    targets = ps.targets(config, tmp_path / "held.csv")["a"]
    assert targets.orders.round(9).to_numpy().tolist() == [
        ["=SUM", 0, -6, -6, 40],
        ["NA", 2, 0, -2, 50],
        ["BRK.B", 10, 16, 6, 30],
    ]
    notes = " ".join(targets.notes)
    assert all(text in notes for text in ("ends on 2021-02-05", "XYZ", "equity of 1,000.00"))


def test_a_side_column_marks_shorts(config, tmp_path):
    (tmp_path / "held.csv").write_text("symbol,shares,side\nNA,2,Short\nCASH,1100,\n")
    assert ps.targets(config, tmp_path / "held.csv")["a"].orders["order"].tolist() == [-6, 16, 2]


def test_without_a_cash_row_the_equity_is_the_configs_and_that_is_said(config):
    targets = ps.targets(config, {"NA": 2})["a"]
    assert targets.orders["target"].tolist() == [-6250, 0, 16666]
    assert "execution.cash" in targets.notes[-1]


@pytest.mark.parametrize("rules", [{"exit_n": 6}, {"rebalance": "monthly"}])
def test_the_weights_are_the_backtests_last_decision(rules):
    universes = {"a": {"source": "simulated", "size": 20, "bars": 90}}
    config = {"universes": universes, "strategy": SMALL, "portfolio": rules}
    weights, targets = ps.run(config)["a"].weights, ps.targets(config)["a"]
    assert targets.weights.to_numpy().tolist() == weights.tail(6).to_numpy().tolist()
    assert (targets.decided_on < targets.data_ends) == ("rebalance" in rules)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("symbol,weight\nNA,1", "needs a header"),
        ("symbol,shares\nNA,", "NA has no number"),
        ("symbol,shares\n,5", "has no symbol"),
        ("symbol,shares\nNA,1,000", "more cells"),
    ],
)
def test_holdings_that_cannot_be_read(config, tmp_path, text, message):
    (tmp_path / "held.csv").write_text(text)
    with pytest.raises(ps.DataError, match=message):
        ps.targets(config, tmp_path / "held.csv")


def test_the_command_prints_and_saves_and_symbols_stay_text(config, tmp_path):
    (tmp_path / "config.yaml").write_text("universes: {a: {path: prices.csv}}\nstrategy: {lookback: 20, top_n: 1}")
    (tmp_path / "held.csv").write_text("symbol,shares\n=SUM,3\n")
    arguments = [COMMAND, "targets", "config.yaml", "--holdings", "held.csv", "--out", "out"]
    printed = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "The data ends on 2021-02-05" in printed
    assert len(pd.read_csv(tmp_path / "out/a/targets.csv")) == 2
    assert "'=SUM" in pd.read_csv(tmp_path / "out/a/orders.csv")["symbol"].tolist()


def test_a_bad_last_tick_neither_sizes_the_account_nor_gets_an_order(config):
    prices = pd.read_csv(path := config["universes"]["a"]["path"], index_col=0, keep_default_na=False)
    prices.iloc[-1, 2:] *= 100
    prices.to_csv(path)
    targets = ps.targets(config, {"NA": 2, "CASH": 900})["a"]
    assert targets.orders["symbol"].tolist() == ["=SUM", "BRK.B"]
    assert f"equity of {900 + 2 * prices['close'].iloc[-4]:,.2f}" in targets.notes[-2]
    assert targets.notes[-1].endswith("last bar: NA.")


def test_a_cash_row_is_never_taken_for_the_ticker_cash(config):
    path = config["universes"]["a"]["path"]
    path.write_text(path.read_text().replace(",NA,", ",CASH,"))
    with pytest.raises(ps.DataError, match=r"as \$CASH"):
        ps.targets(config, {"CASH": 52_000})
    assert ps.targets(config, {"CASH": 2, "$CASH": 900})["a"].orders["order"].tolist() == [-6, -2, 16]
