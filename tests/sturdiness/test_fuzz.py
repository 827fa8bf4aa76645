"""Whatever is given, the outcome is a result or a user's error."""

import copy
import gzip
import io
import json
import os
import zipfile
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import pca_strategies as ps
from markets import clean_market, long_table
from pca_strategies.config.document import Document
from pca_strategies.config.grid import WalkForwardSettings
from pca_strategies.config.run import RunConfig
from pca_strategies.config.settings import ExecutionSettings, ModelSettings, PortfolioSettings
from pca_strategies.config.study import StudyConfig
from pca_strategies.config.universes import FilesUniverse
from pca_strategies.sweeps.search import Search

many = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 100)))

CONFIG = """name: fuzz
start: 2021-01-20
universes:
  a: &a {path: prices.csv, members: [S000, S001, S002, S003, S004], execution: {cash: 1e5}}
strategy: {name: pca_momentum, lookback: 8, n_factors: 2, top_n: 2}
portfolio:
  rebalance: weekly
analyzers: [eigen_stability, {name: implied_shocks, components: 2}]
sweep: {strategy.top_n: [1, 2], portfolio: {gross: [1, 0.5]}}
"""
GROUPS = {
    "": RunConfig,
    "universes.a.": FilesUniverse,
    "strategy.": ModelSettings,
    "portfolio.": PortfolioSettings,
    "execution.": ExecutionSettings,
    "walk_forward.": WalkForwardSettings,
}
KEYS = [prefix + key for prefix, group in GROUPS.items() for key in group.model_fields]
WORDS = ["", " ", ".", "a", "all", "latest", "weekly", "long", "score", "correlation", "next_open", "S001", "a:b", "\0"]
WORDS += ["prices.csv", "x.py:X", "2021-02-01", "9999-12-31", "0001-01-01", "~old.csv", "x" * 300, "%Q", "é", "*", "["]
NUMBERS = [0, 1, 2, 3, -1, 7, 0.5, 1.0, 1e-300, 1e300, 10**30, float("inf"), float("nan"), True, None]
values = st.recursive(
    st.sampled_from(WORDS + NUMBERS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["name", "a", "source"]), inner),
    max_leaves=3,
)
edits = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), st.binary(max_size=3)), min_size=1, max_size=4)


def edited(data, changes):
    data = bytearray(data)
    for share, length, replacement in changes:
        data[int(share * len(data)) : int(share * len(data)) + length] = replacement
    return bytes(data)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    clean_market(0, 6, 30).to_csv(folder / "prices.csv")
    (folder / "config.yaml").write_text(CONFIG)
    return folder


def assert_runs_or_is_refused(config, overrides=None):
    with suppress(ps.UserError):
        result = ps.run(config, overrides=overrides)
        json.dumps(result.summary, allow_nan=False)
        assert all(one["final_equity"] is not None for one in result.summary["universes"].values())
    with suppress(ps.UserError):
        assert Search(Document.of(config, overrides)).resolved_config()["sweep"]


@many
@given(st.dictionaries(st.sampled_from(KEYS + [f"sweep.{key}" for key in KEYS[-30:]]), values, min_size=1, max_size=2))
@example({"universes.a.path": "x" * 300})
@example({"universes.a.sectors": "\0"})
@example({"universes.a.members": "~old.csv"})
def test_any_value_of_any_setting(folder, overrides):
    assert_runs_or_is_refused(folder / "config.yaml", copy.deepcopy(overrides))


@many
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 3), st.text("&*!|>?%@`'\"{}[],:-#<\n\t 0.e_", max_size=3))))
def test_a_mistyped_config(folder, typos):
    (folder / "typed.yaml").write_bytes(edited(CONFIG.encode(), [(*at, text.encode()) for *at, text in typos[:3]]))
    assert_runs_or_is_refused(folder / "typed.yaml")


@many
@given(st.dictionaries(st.sampled_from([*StudyConfig.model_fields, "data.path", "series.S001"]), values, max_size=2))
def test_any_setting_of_a_study(folder, overrides):
    config = {"data": {"path": folder / "prices.csv"}, "series": {"S000": "return", "S001": "difference"}, "window": 9}
    with suppress(ps.UserError):
        assert ps.factors(config, overrides=overrides).variance["cumulative"].iloc[-1] == pytest.approx(1)


def packed(suffix):
    table, data = long_table(clean_market(0, 3, 6)), io.BytesIO()
    match suffix:
        case ".parquet":
            table.to_parquet(data, compression=None)
        case ".xlsx":
            table.to_excel(data, index=False)
        case ".zip":
            with zipfile.ZipFile(data, "w") as archive:
                archive.writestr("prices.csv", table.to_csv())
        case ".csv.gz":
            data.write(gzip.compress(table.to_csv().encode()))
    return data.getvalue()


FILES = {suffix: packed(suffix) for suffix in (".parquet", ".xlsx", ".zip", ".csv.gz")}


@many
@given(st.sampled_from(list(FILES)), edits)
@example(".zip", [(0.99609375, 0, b"\x01")])
def test_a_damaged_binary_file(folder, suffix, changes):
    in_place = [(share, len(new), new) for share, _, new in changes]
    (folder / f"damaged{suffix}").write_bytes(edited(FILES[suffix], in_place))
    with suppress(ps.DataError):
        assert (ps.read_prices(folder / f"damaged{suffix}").closes > 0).any()


@many
@given(
    st.sampled_from(
        [
            ("members", b"ticker,start_date,end_date\nS000,2020-01-02,\nS001,2020-01-02,2021-02-01\nS002,,\nS003,,\n"),
            ("members", b'date,tickers\n2020-01-02,"S000,S001,S002,S003"\n2021-02-01,"S000,S001,S002,S004"\n'),
            ("sectors", b"symbol,sector\nS000,Energy\nS001,Banks\n"),
            ("extra.rate", b"date,rate\n2021-01-04,0.5\n2021-01-15,-1\n"),
        ]
    ),
    edits,
)
def test_a_damaged_side_file(folder, kind, changes):
    (folder / "side.csv").write_bytes(edited(kind[1], changes))
    assert_runs_or_is_refused(folder / "config.yaml", {f"universes.a.{kind[0]}": "side.csv"})
