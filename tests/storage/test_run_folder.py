import hashlib
import json
import shutil

import pandas as pd
import pytest

import pca_strategies as ps
from markets import SMALL, dirty_market
from pca_strategies.storage.staging import staged


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    dirty_market(0).rename(columns={"S001": "NA", "S002": "0700"}).to_csv(folder / "prices.csv")
    universes = {
        "file": {"path": "prices.csv", "jumps": "real", "execution": {"borrow_bps": 9}},
        "0700": {"source": "simulated", "size": 9, "bars": 30, "execution": {"impact": 0.5}},
    }
    (folder / "config.yaml").write_text(json.dumps({"universes": universes, "strategy": SMALL, "start": "2015-02-02"}))
    return ps.run(folder / "config.yaml", folder / "run")


def assert_same(one, other):
    assert (one.config, one.summary) == (other.config, other.summary)
    for name, universe in one.universes.items():
        assert list(universe.tables) == list(other[name].tables)
        for title, table in universe.tables.items():
            pd.testing.assert_frame_equal(table, other[name].tables[title], check_exact=True)


def test_a_run_loads_as_it_was_returned(saved):
    assert_same(saved, ps.load_run(saved.folder))


def test_the_saved_config_reruns_as_it_is_from_anywhere(saved, tmp_path):
    assert_same(saved, ps.run(shutil.copy(saved.folder / "config.yaml", tmp_path)))


def test_the_files_and_their_columns(saved):
    def columns(name):
        return pd.read_parquet(saved.folder / f"file/{name}.parquet").columns.tolist()

    assert columns("weights") == ["date", "symbol", "weight"]
    assert columns("fills") == ["date", "symbol", "shares", "price", "cost", "commission", "slippage", "impact"]
    assert columns("eigen_stability") == ["date", "component", "eigenvalue", "rank", "similarity", "variance_share"]
    assert columns("implied_shocks")[:4] == ["date", "component", "0700", "NA"]
    assert set(saved["file"].implied_shocks.dtypes[2:].astype(str)) == {"float32"}
    assert (saved.folder / "file/daily.csv").read_text().startswith("date,equity,costs,unit_pnl,")
    json.loads((saved.folder / "summary.json").read_text(), parse_constant=pytest.fail)
    prices = saved.folder.parent / "prices.csv"
    assert saved.manifest["data"]["file"]["files"] == {str(prices): hashlib.sha256(prices.read_bytes()).hexdigest()}


@pytest.mark.parametrize("name", ["file/daily.csv", "file/fills.parquet", "summary.json"])
@pytest.mark.parametrize("damage", ["missing", "cut short"])
def test_a_damaged_folder_is_never_read_as_whole(saved, tmp_path, name, damage):
    file = shutil.copytree(saved.folder, tmp_path / "run") / name
    file.unlink() if damage == "missing" else file.write_bytes(file.read_bytes()[:-5])
    with pytest.raises(ps.RunFolderError, match="damaged"):
        ps.load_run(tmp_path / "run")


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(ps.RunFolderError, match="Upgrade"):
        ps.load_run(tmp_path)


def test_ctrl_c_while_writing_leaves_nothing(tmp_path):
    def interrupted():
        with staged(tmp_path / "run") as stage:
            (stage / "half").write_text("x")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert not list(tmp_path.iterdir())


def test_a_folder_that_fills_during_the_run_is_not_overwritten(tmp_path):
    def overtaken():
        with staged(tmp_path / "run") as ours, staged(tmp_path / "run") as theirs:
            (ours / "ours").touch()
            (theirs / "theirs").touch()

    with pytest.raises(ps.RunFolderError, match="already holds"):
        overtaken()
    assert [path.name for path in sorted(tmp_path.rglob("*"))] == ["run", "theirs"]


def test_an_empty_folder_is_filled(saved, tmp_path):
    ps.run(saved.config, tmp_path)
    assert_same(saved, ps.load_run(tmp_path))


SEEN = []


class Dated(ps.PCAMomentum):
    params = dict.fromkeys(["start", "end", "path", "symbols", "members", "sizes"])

    def start(self):
        SEEN.append([getattr(self.p, name) for name in ("start", "end", "path", "symbols", "members", "sizes")])


def test_params_come_back_as_they_were_whatever_they_are_called(tmp_path):
    params = {
        "start": 5,
        "end": pd.Timestamp("2020-01-02"),
        "path": 0.5,
        "symbols": ["0700", "ON", "12", 5],
        "members": True,
    }
    strategy = SMALL | params | {"name": Dated, "sizes": {700: 0.5, "0700": 1}}
    ps.run(
        {
            "universes": {"a": {"source": "simulated", "size": 12, "bars": 30, "execution": {"impact": 0}}},
            "strategy": strategy,
        },
        tmp_path / "a",
    )
    ps.run(tmp_path / "a/config.yaml")
    assert SEEN[-1] == SEEN[-2] == [*params.values(), {700: 0.5, "0700": 1}]


class Lookalike(ps.analyzers.DailyAnalyzer):
    def record(self, window):
        pass

    def tables(self):
        names = ["attribution", "eigen_stability", "implied_shocks", "risk_forecast", "information_coefficient"]
        return {name: pd.DataFrame({"mine": [1, "two", 3.0]}) for name in names}


def test_a_users_table_may_have_the_name_of_one_of_ours_and_no_report_loses_a_run(tmp_path, monkeypatch, caplog):
    config = {
        "universes": {"a": {"source": "simulated", "size": 12, "bars": 30, "execution": {"impact": 0}}},
        "strategy": SMALL,
    }
    ps.run(config | {"analyzers": [Lookalike]}, tmp_path / "named")
    assert "risk_forecast" in (tmp_path / "named/report.html").read_text(encoding="utf-8")
    assert ps.load_run(tmp_path / "named")["a"].attribution["mine"].tolist() == ["1", "two", "3.0"]

    monkeypatch.setattr("pca_strategies.report.render", lambda _: 1 / 0)
    result = ps.run(config, tmp_path / "broken")
    assert ps.load_run(tmp_path / "broken")["a"].daily.equals(result["a"].daily)
    assert "ZeroDivisionError" in caplog.text
