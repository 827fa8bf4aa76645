"""Whatever is given, the outcome is a result or a user's error; and what is harmless gives the right result."""

import copy
import gzip
import io
import json
import os
import re
import zipfile
from contextlib import suppress

import pandas as pd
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
from pca_strategies.sweeps.grid import TrialGrid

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


def share_accepted(check, inputs, examples=()):
    """Run `check` on random inputs. It may raise a user's error, so refusing everything would otherwise pass."""
    outcomes = []

    def attempt(value):
        outcomes.append(False)
        with suppress(ps.UserError):
            check(value)
            outcomes[-1] = True

    test = given(inputs)(attempt)
    for value in examples:
        test = example(value)(test)
    many(test)()
    return sum(outcomes) / len(outcomes)


def final_equity(config, overrides=None):
    with suppress(ps.UserError):
        assert TrialGrid(Document.of(config, overrides)).resolved_config()["sweep"]
    summary = ps.run(config, overrides=copy.deepcopy(overrides)).summary
    json.dumps(summary, allow_nan=False)
    equities = [one["final_equity"] for one in summary["universes"].values()]
    assert None not in equities
    return equities


def test_any_value_of_any_setting(folder):
    keys = st.sampled_from(KEYS + [f"sweep.{key}" for key in KEYS[-30:]])
    paths = {"path": "x" * 300, "sectors": "\0", "members": "~old.csv"}
    share = share_accepted(
        lambda overrides: final_equity(folder / "config.yaml", copy.deepcopy(overrides)),
        st.dictionaries(keys, values, min_size=1, max_size=2),
        [{f"universes.a.{key}": path} for key, path in paths.items()],
    )
    assert share > 0.05


def test_a_mistyped_config(folder):
    def run(typos):
        (folder / "typed.yaml").write_bytes(edited(CONFIG.encode(), [(*at, text.encode()) for *at, text in typos]))
        final_equity(folder / "typed.yaml")

    typo = st.tuples(st.floats(0, 1), st.integers(0, 3), st.text("&*!|>?%@`'\"{}[],:-#<\n\t 0.e_", max_size=3))
    assert share_accepted(run, st.lists(typo, min_size=1, max_size=3)) > 0.03


@given(st.permutations(re.split(r"\n(?=\w)", CONFIG.strip())), st.sampled_from(["\n", "\r\n", "\n\n", "  # a: [\n"]))
def test_order_comments_and_line_ends_do_not_change_a_config(folder, sections, joint):
    (folder / "retyped.yaml").write_bytes(joint.join(sections).encode())
    assert final_equity(folder / "retyped.yaml") == final_equity(folder / "config.yaml") != [1e5]
    assert len(TrialGrid(Document.of(folder / "retyped.yaml", None)).resolved_config()["sweep"]) == 2


def test_any_setting_of_a_study(folder):
    config = {"data": {"path": folder / "prices.csv"}, "series": {"S000": "return", "S001": "difference"}, "window": 9}

    def study(overrides):
        assert ps.factors(config, overrides=overrides).variance["cumulative"].iloc[-1] == pytest.approx(1)

    keys = st.sampled_from([*StudyConfig.model_fields, "data.path", "series.S001"])
    sound = st.fixed_dictionaries(
        {"window": st.integers(5, 20), "matrix": st.sampled_from(["covariance", "correlation"])}
    )
    assert share_accepted(study, sound) == 1
    share_accepted(study, st.dictionaries(keys, values, min_size=1, max_size=2))  # hardly any of these is valid


CLOSES = clean_market(0, 3, 6)


def packed(suffix):
    table, data = long_table(CLOSES), io.BytesIO()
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


@pytest.mark.parametrize("suffix", FILES)
def test_a_damaged_binary_file(folder, suffix):
    def read(changes):
        in_place = [(share, len(new), new) for share, _, new in changes]
        (folder / f"damaged{suffix}").write_bytes(data := edited(FILES[suffix], in_place))
        closes = ps.read_prices(folder / f"damaged{suffix}").close
        if suffix == ".parquet" and data != FILES[suffix]:  # the only one with no checksum
            assert (closes > 0).any(axis=None)
        else:
            pd.testing.assert_frame_equal(closes, CLOSES, check_freq=False, rtol=1e-12)

    read([])
    assert share_accepted(read, edits, [[(0.99609375, 0, b"\x01")]]) > 0.05


SIDE_FILES = [
    ("members", b"ticker,start_date,end_date\nS000,2020-01-02,\nS001,2020-01-02,2021-02-01\nS002,,\nS003,,\n"),
    ("members", b'date,tickers\n2020-01-02,"S000,S001,S002,S003"\n2021-02-01,"S000,S001,S002,S004"\n'),
    ("sectors", b"symbol,sector\nS000,Energy\nS001,Banks\n"),
    ("extra.rate", b"date,rate\n2021-01-04,0.5\n2021-01-15,-1\n"),
]


def equity_with(folder, setting, content):
    (folder / "side.csv").write_bytes(content)
    return final_equity(folder / "config.yaml", {f"universes.a.{setting}": "side.csv"})


def test_a_damaged_side_file(folder):
    def run(case):
        (setting, content), changes = case
        equity_with(folder, setting, edited(content, changes))

    assert share_accepted(run, st.tuples(st.sampled_from(SIDE_FILES), edits)) > 0.05


@given(
    st.sampled_from(SIDE_FILES),
    st.sampled_from(["", "Exported today\n"]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_titles_line_ends_and_encodings_do_not_change_a_side_file(folder, side_file, title, line_end, encoding):
    setting, content = side_file
    resaved = (title + content.decode()).replace("\n", line_end).encode(encoding)
    assert equity_with(folder, setting, resaved) == equity_with(folder, setting, content)
