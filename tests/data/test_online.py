"""The real yfinance and pandas-datareader code, against replayed HTTP replies."""

import datetime
import multiprocessing
import os
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yfinance

import pca_strategies as ps
from markets import SMALL, backtest, clean_market
from pca_strategies.data.online.cache import Cache
from pca_strategies.data.online.download import download
from pca_strategies.data.online.fred import Fred
from pca_strategies.data.online.yahoo import Yahoo, as_quoted

CLOSES = clean_market(0, symbols=8).rename(columns={"S000": "BRK-B", "S001": "VOD.L"}).sort_index(axis=1)
SYMBOLS = [symbol.replace("BRK-B", "BRK.B") for symbol in CLOSES]
SINCE = datetime.date(2020, 1, 1)
OUTAGES = [
    (429, "Too Many Requests"),
    (500, {"chart": {"result": None, "error": {"code": "Internal Server Error", "description": "failed"}}}),
    (503, "<html>Will be right back</html>"),
    (200, ""),
    (200, {"chart": {"result": None, "error": None}}),
    (401, {"finance": {"result": None, "error": {"code": "Unauthorized", "description": "Invalid Crumb"}}}),
    (404, "<html>a proxy's page</html>"),
]


def bars(closes):
    return pd.DataFrame({"close": 2 * closes, "adj_close": closes, "split": 0})


@pytest.fixture
def yahoo(services):
    services.bars = {symbol: bars(CLOSES[symbol]) for symbol in CLOSES}
    return services


def run(symbols=SYMBOLS, **universe):
    return ps.run(
        {
            "universes": {"a": {"source": "yahoo", "symbols": symbols, **universe}},
            "strategy": SMALL,
            "execution": {"impact": 0},
        }
    )["a"]


def fetch(service, *symbols, until=None):
    return download(service, list(symbols), SINCE, until, refresh=False)


def let_a_day_pass(service, symbol):
    cache = Cache(service)
    entry = cache.read(symbol)
    cache.write(symbol, replace(entry, fetched_on=entry.fetched_on - datetime.timedelta(1)))


def test_a_download_gives_what_the_same_prices_give_from_a_file_and_then_needs_no_network(yahoo):
    yahoo.bars["EMPTY"] = bars(CLOSES["S002"][:0])
    first = run([*SYMBOLS, "GONE", "EMPTY"])
    np.testing.assert_allclose(first.daily["equity"], backtest(CLOSES).daily["equity"], rtol=1e-12)
    assert (first.summary["unavailable"], first.summary["members_priced"]) == (["GONE", "EMPTY"], 0.8)
    assert yfinance.config.debug.hide_exceptions
    yahoo.offline = True
    assert run([*SYMBOLS, "GONE", "EMPTY"]).summary == first.summary


def test_too_many_missing_symbols_stop_the_run(yahoo):
    with pytest.raises(ps.DataError, match="only 72.7% of the members.*: DEAD, GONE, X/../Y"):
        run([*SYMBOLS, "GONE", "DEAD", "X/../Y"])
    assert {symbol for symbol, _ in yahoo.asked} == set(CLOSES)


@pytest.mark.parametrize("outage", OUTAGES, ids=lambda outage: str(outage)[:30])
def test_an_outage_is_not_a_delisting_is_not_cached_and_the_download_resumes(yahoo, outage):
    yahoo.faults["S007"] = [outage] * 100
    with pytest.raises(ps.DataError, match="Nothing was run.*Still to fetch: .*S007"):
        run()
    kept = [symbol for symbol in CLOSES if Cache("yahoo").read(symbol)]
    assert "BRK-B" in kept
    assert "S007" not in kept
    yahoo.faults, yahoo.asked = {}, []
    yfinance.data.YfData.cache_get.cache_clear()  # as in a new process
    assert run().summary["members_priced"] == 1
    assert sorted(symbol for symbol, _ in yahoo.asked) == sorted(set(CLOSES) - set(kept))


def test_a_rate_limit_that_lifts_is_waited_out(yahoo):
    yahoo.faults["S003"] = OUTAGES[:3]
    assert run().summary["members_priced"] == 1


def test_empty_replies_to_everything_are_not_cached(yahoo):
    yahoo.bars = {symbol: rows[:0] for symbol, rows in yahoo.bars.items()}
    with pytest.raises(ps.DataError, match="has nothing for"):
        run()
    assert not list(Cache("yahoo").folder.glob("*.parquet"))


def test_with_no_network_it_says_what_is_cached(yahoo):
    fetch(Yahoo(), "S002", "S003")
    yahoo.offline = True
    with pytest.raises(ps.DataError, match="cannot be reached.* 2 of 3 symbols are cached.*Still to fetch: S004"):
        fetch(Yahoo(), "S002", "S003", "S004")


def test_a_later_run_fetches_only_what_is_new(yahoo):
    yahoo.bars["S002"] = bars(CLOSES["S002"][:60])
    fetch(Yahoo(), "S002")
    let_a_day_pass("yahoo", "S002")
    yahoo.bars["S002"], yahoo.asked = bars(CLOSES["S002"]), []
    fetch(Yahoo(), "S002", until=datetime.date(2021, 3, 1))
    assert not yahoo.asked
    np.testing.assert_allclose(fetch(Yahoo(), "S002").rows["S002"]["adj_close"], CLOSES["S002"])
    assert yahoo.asked == [("S002", CLOSES.index[55])]


def test_a_split_between_two_runs_refetches_the_symbol(yahoo):
    yahoo.bars["S002"] = bars(CLOSES["S002"][:60])
    fetch(Yahoo(), "S002")
    let_a_day_pass("yahoo", "S002")
    yahoo.bars["S002"] = bars(CLOSES["S002"] / 4).assign(split=4 * (np.arange(90) == 70))
    rows = as_quoted(fetch(Yahoo(), "S002").rows["S002"])
    np.testing.assert_allclose(rows["adj_close"], CLOSES["S002"] / 4)
    np.testing.assert_allclose(rows["close"], 2 * CLOSES["S002"] / np.where(np.arange(90) < 70, 1, 4))


def test_history_is_kept_when_yahoo_drops_a_symbol(yahoo):
    fetch(Yahoo(), "S002")
    let_a_day_pass("yahoo", "S002")
    del yahoo.bars["S002"]
    found = fetch(Yahoo(), "S002")
    assert (len(found.rows["S002"]), "no longer has S002" in found.notes[0]) == (90, True)


def test_todays_unfinished_bar_is_left_out(yahoo):
    today = pd.Timestamp.now("America/New_York").tz_localize(None).normalize()
    yahoo.bars["X"] = bars(pd.Series([1.0, 2, 3], today - pd.to_timedelta([4, 3, 0], "D")))
    assert fetch(Yahoo(), "X").rows["X"]["adj_close"].tolist() == [1, 2]


@pytest.mark.parametrize("damage", [lambda data: data[:-40], lambda data: data[:200] + b"xxxx" + data[204:]])
def test_a_damaged_cache_file_is_fetched_again(yahoo, damage):
    whole = fetch(Yahoo(), "S002").rows["S002"]
    (path,) = Cache("yahoo").folder.glob("*.parquet")
    path.write_bytes(damage(path.read_bytes()))
    assert fetch(Yahoo(), "S002").rows["S002"].equals(whole)
    assert len(yahoo.asked) == 2


def test_a_cache_that_cannot_be_written_loses_only_the_caching(yahoo, tmp_path):
    (tmp_path / "cache").touch()
    assert any("could not be kept" in warning for warning in run().summary["warnings"])


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_two_processes_share_one_download(services):
    services.series = {symbol: CLOSES[symbol] for symbol in CLOSES}
    context = multiprocessing.get_context("fork")
    counts = context.SimpleQueue()

    def work():
        counts.put((len(fetch(Fred(), *CLOSES).rows), len(services.asked)))

    workers = [context.Process(target=work) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join(60)
    assert [worker.exitcode for worker in workers] == [0, 0]
    (found, asked), (found_too, asked_too) = counts.get(), counts.get()
    assert (found, found_too, asked + asked_too) == (8, 8, 8)


def test_fred_keeps_the_years_that_are_no_longer_served(services):
    levels = (CLOSES["S002"] - 50).mask(np.arange(90) == 3)
    services.series["RATE"] = levels[:60]
    assert fetch(Fred(), "rate", "NOSUCH").unavailable == ("NOSUCH",)
    let_a_day_pass("fred", "RATE")
    levels.iloc[58] = 9  # a revision
    services.series["RATE"] = levels[30:]
    np.testing.assert_allclose(fetch(Fred(), "RATE").rows["RATE"]["close"], levels.dropna())


@pytest.mark.parametrize(
    "outage", [(429, "slow down"), (503, "down"), (200, ""), (200, "<html>maintenance</html>"), None]
)
def test_a_fred_outage_is_an_error_and_is_not_cached(services, outage):
    services.series["RATE"], services.faults["RATE"], services.offline = CLOSES["S002"], [outage] * 9, not outage
    with pytest.raises(ps.DataError, match="FRED .*Nothing was run"):
        fetch(Fred(), "RATE")
    assert Cache("fred").read("RATE") is None


def test_an_index_downloads_those_who_were_members_at_the_time(yahoo):
    """Tesla joined the S&P 500 in December 2020, Moderna in July 2021, and Xerox left in March 2021."""
    names = ["AAPL", "MSFT", "BRK-B", "TSLA", "XRX", "MRNA", "KO", "PG"]
    yahoo.bars = dict(zip(names, yahoo.bars.values(), strict=True))
    universe = {"source": "yahoo", "index": "sp500", "min_members_priced": 0}
    config = {
        "universes": {"a": universe},
        "strategy": SMALL,
        "start": "2021-02-01",
        "end": "2021-05-07",
        "execution": {"impact": 0},
    }
    result = ps.run(config)["a"]
    assert result.quality["symbol"].tolist() == ["AAPL", "BRK.B", "KO", "MSFT", "PG", "TSLA", "XRX"]
    assert result.daily.set_index("date")["eligible"][["2021-03-19", "2021-03-22"]].tolist() == [7, 6]
    assert result.summary["point_in_time"]


def test_an_index_that_does_not_reach_start_offers_both_choices_before_any_download(yahoo):
    with pytest.raises(ps.DataError, match=r"known from 2021-03.*Set `start`.*`members: latest`"):
        ps.run({"universes": {"a": {"source": "yahoo", "index": "sp600"}}, "start": "2015-06-09"})
    assert not yahoo.asked


@pytest.mark.skipif(sys.platform != "linux", reason="uses permissions")
def test_a_read_only_cache_is_read_and_the_rest_is_downloaded(services, monkeypatch):
    services.series = dict(CLOSES.items())
    with tempfile.TemporaryDirectory() as folder, ExitStack() as undo:
        monkeypatch.setenv("PCA_STRATEGIES_CACHE", folder)
        fetch(Fred(), "S004", "S002")
        for path in [Path(folder), *Path(folder).rglob("*")]:
            path.chmod(0o555)
            undo.callback(path.chmod, 0o755)
        if os.geteuid() == 0:  # who may write anywhere
            os.seteuid(65534)
            undo.callback(os.seteuid, 0)
        found = fetch(Fred(), "S004", "S002", "S003")
    assert (len(found.rows), len(services.asked), "Permission denied" in found.notes[0]) == (3, 3, True)
