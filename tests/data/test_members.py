import numpy as np
import pandas as pd
import pytest

import pca_strategies as ps
from markets import SMALL, clean_market, long_table
from pca_strategies.config.universes import FilesUniverse
from pca_strategies.data.members import membership_of

CLOSES = clean_market(0, symbols=9).rename(columns={"S000": "BRK-B", "S001": "NA"})
OTHERS = [f"S00{number}" for number in range(2, 8)]


@pytest.fixture
def run(tmp_path):
    def with_members(text, portfolio=None, **universe):
        CLOSES.to_csv(tmp_path / "prices.csv")
        (tmp_path / "members.csv").write_text(text)
        universe |= {"path": tmp_path / "prices.csv", "members": tmp_path / "members.csv"}
        return ps.run({"universes": {"a": universe}, "strategy": SMALL, "portfolio": portfolio, "analyzers": []})["a"]

    return with_members


def spells(*rows):
    return "\n".join(["Ticker,Start Date,End Date", *rows, *(f"{symbol},2000-01-03," for symbol in OTHERS)])


DATED = {
    "spells": spells("BRK.B,2000-01-03,2021-03-01", "NA,2021-02-15,2021-02-22", "NA,2021-04-01,9999-12-31"),
    "spells, day first": spells("BRK.B,03/01/2000,01/03/2021", "NA,15/02/2021,22/02/2021", "NA,01/04/2021,present")
    .replace("2000-01-03", "03/01/2000")
    .replace(",", ";"),
    "snapshots": "date,tickers\n"
    + "".join(
        f'{date},"{",".join([*OTHERS, *more])}"\n'
        for date, more in {
            "2021-04-01": ["NA"],
            "2020-01-01": ["BRK.B"],
            "2021-02-15": ["BRK.B", "NA"],
            "2021-02-22": ["BRK.B"],
            "2021-03-01": [],
        }.items()
    ),
}


@pytest.mark.parametrize("form", DATED)
def test_a_member_is_eligible_from_its_start_up_to_but_not_on_its_end(run, form):
    result, dates = run(DATED[form]), CLOSES.index[19:]
    expected = 6 + (dates < "2021-03-01") + ((dates >= "2021-02-15") & (dates < "2021-02-22") | (dates >= "2021-04-01"))
    assert result.daily["eligible"][19:].tolist() == expected.tolist()
    assert (result.summary["point_in_time"], result.summary["members_priced"]) == (True, 1)
    assert not any("survivors" in warning for warning in result.summary["warnings"])


def test_a_name_that_leaves_is_sold_at_the_next_rebalance(run):
    everyone = run(
        spells("BRK.B,2000-01-03,2021-02-10").replace("S007,2000-01-03,", "S007,2021-02-10,"), {"rebalance": "monthly"}
    )
    own = everyone.fills.query("symbol == 'BRK-B'")
    assert (str(own["date"].iloc[-1].date()), own["shares"].sum()) == ("2021-03-02", pytest.approx(0, abs=1e-9))


@pytest.mark.parametrize(
    "text",
    [
        "\n".join,
        ", ".join,
        lambda names: "Symbol\n" + "\n".join(names),
        lambda names: "My list\nName,Ticker\n" + "".join(f"A Co,{name}\n" for name in names) + "From a vendor",
    ],
)
def test_a_fixed_list_is_called_survivors_and_its_missing_members_are_named(run, text):
    summary = run(text(["brk.b", "NA", *OTHERS, "GONE"])).summary
    assert (summary["members_priced"], summary["members_missing"]) == (8 / 9, ["GONE"])
    assert summary["quality"]["ineligible"]["not_member"] == 71
    assert "survivors" in summary["warnings"][0]


def test_too_few_priced_members_stop_the_run(run):
    text = spells("DEAD,2000-01-03,", "GONE,2000-01-03,", "LONG_GONE,2000-01-03,2001-01-01")
    with pytest.raises(ps.DataError, match="only 75.0% .* With no prices: DEAD, GONE\\."):
        run(text)
    assert run(text, min_members_priced=0.7).summary["members_priced"] == 0.75


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (spells().replace("2000-01-03", "2021-03-01"), "known from 2021-03-01"),
        (spells("NA,2021-03-01,2020-01-01"), "before it joins"),
        (spells("NA,2021,"), "'2021' is not a date"),
        ("ticker,in,out\nNA,2020-01-01,2021-03-01\nS002,2020-01-01,", "a form that is not read"),
        ("date,ticker,action\n2020-01-01,NA,add\n2021-03-01,NA,remove", "a form that is not read"),
        ("date,ticker\n2020-01-01,NA\n2020-01-01,S002\n2020-01-01,S003\n2021-03-01,NA", "under half as many"),
        (",,,\n", "names no symbols"),
        ("Symbol\n", "names no symbols"),
    ],
)
def test_members_that_will_not_do(run, text, message):
    with pytest.raises(ps.DataError, match=message):
        run(text)


@pytest.mark.parametrize(
    ("name", "member", "count"),
    [
        ("barchart_sp-400-index-05-04-2019.csv", "ZBRA", range(399, 402)),
        ("ishares_ITOT_holdings.csv", "AAPL", range(3400, 3700)),
        ("sp500_snapshots_cut.csv", "AAMRQ", range(700, 1200)),
    ],
)
def test_lists_as_they_are_published(reference, name, member, count):
    members = membership_of(FilesUniverse(path="x", members=reference / "data/membership" / name)).spells
    assert member in members
    assert len(members) in count
    assert not [symbol for symbol in members if len(symbol) > 10 or symbol in ("-", "USD")]


def test_the_sp500_by_date(reference):
    members = reference / "data/membership/sp500_ticker_start_end.csv"
    universe = {"path": reference / "data/prices/sp500.parquet", "members": members}
    summary = ps.run({"universes": {"a": universe}, "strategy": {"max_gap": 0}, "analyzers": []})["a"].summary
    assert summary["final_equity"] == pytest.approx(426_777.19, abs=0.005)
    assert summary["unit_pnl_annual"] == pytest.approx(-0.687, abs=5e-4)


def test_price_and_volume_filters_use_the_unadjusted_close(tmp_path):
    quoted = 3 * CLOSES
    volumes = pd.DataFrame(np.random.default_rng(0).lognormal(7, 1, CLOSES.shape), CLOSES.index, CLOSES.columns)
    volumes.iloc[::9, 2] = np.nan
    long_table(quoted, adj_close=CLOSES, volume=volumes).to_csv(tmp_path / "prices.csv")
    strategy = SMALL | {"top_n": 1, "min_price": 140, "min_dollar_volume": 1.5e5}
    result = ps.run(
        {"universes": {"a": {"path": tmp_path / "prices.csv"}}, "strategy": strategy, "execution": {"impact": 0}}
    )["a"]
    passing = (quoted >= 140) & ((quoted * volumes).rolling(21, min_periods=1).median() >= 1.5e5)
    assert result.daily["eligible"][19:].tolist() == passing.sum(axis=1)[19:].tolist()
    assert result.quality["ineligible_price_or_volume"].sum() == (~passing[19:]).sum().sum() > 100
    fills = result.fills.join((quoted * volumes).stack().rename("traded"), on=["date", "symbol"])
    share = fills["shares"].abs() * fills["price"] / fills["traded"]
    assert result.summary["volume_share_median"] == pytest.approx(share.median())
