"""Kills at random points, two at once, and the same tables every time."""

import itertools
import json
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest

import pca_strategies as ps
from markets import SMALL, clean_market, dirty_market, long_table
from pca_strategies.data.online.cache import Cache
from pca_strategies.data.online.download import download
from pca_strategies.data.online.fred import Fred
from processes import COMMAND, command, linux_only

pytestmark = linux_only

KILLS = int(os.environ.get("KILLS", 8))


@pytest.fixture
def config(tmp_path):
    closes = dirty_market(3)
    long_table(closes, open=closes, volume=closes * 1e4).to_csv(tmp_path / "prices.csv")
    grid = {"strategy.lookback": [20, 25], "portfolio.weighting": ["equal", "score"], "strategy.n_factors": [1, 2]}
    values = {
        "universes": {"a": {"path": "prices.csv", "jumps": "real"}},
        "strategy": SMALL,
        "analyzers": "all",
        "sweep": grid,
    }
    (tmp_path / "config.yaml").write_text(
        json.dumps(values | {"execution": {"impact": 0.5}, "walk_forward": {"train": 50, "test": 20}})
    )
    return tmp_path / "config.yaml"


def contents(folder):
    files = (path for path in folder.rglob("*.*") if path.name not in ("manifest.json", "report.html"))
    return {path.relative_to(folder): path.read_bytes() for path in files}


def timed(work):
    began = time.monotonic()
    work()
    return time.monotonic() - began


def kill_after(seconds, work):
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    process.join(seconds)
    process.kill()
    process.join()
    assert process.exitcode in (0, -9)
    return process.exitcode


def test_a_run_killed_at_any_step_of_saving_leaves_a_whole_folder_or_none(config, tmp_path):
    def run_until(step, out):
        steps = itertools.count()

        def die_on_step(event, arguments):
            touches_files = event in ("open", "os.mkdir", "os.rename", "shutil.rmtree")
            if touches_files and str(out.parent) in str(arguments[0]) and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(die_on_step)
        ps.run(config, out, report=False, overrides={"analyzers": []})

    whole = contents(ps.run(config, tmp_path / "whole", report=False, overrides={"analyzers": []}).folder)
    for step in itertools.count():
        out = tmp_path / f"runs/{step}"
        if kill_after(60, partial(run_until, step, out)) == 0:
            break
        assert not out.exists() or contents(ps.load_run(out).folder) == whole
    assert any(map(contents, (tmp_path / "runs").glob(".partial-*")))  # some died with files half written
    saved = list((tmp_path / "runs").glob("[!.]*"))
    assert 1 < len(saved) < step
    listing = command("list", "runs", cwd=tmp_path)
    assert (listing.returncode, listing.stdout.count("backtest"), "damaged" in listing.stdout) == (0, len(saved), False)


def test_a_sweep_that_is_killed_again_and_again_ends_as_an_unbroken_one(config, tmp_path):
    def sweep(name="out"):
        return ps.sweep(config, tmp_path / name, resume=True, report=False, progress=False)

    seconds = timed(lambda: sweep("whole"))
    for number in range(KILLS):
        kill_after(random.Random(number).uniform(0, 0.5) * seconds, sweep)
    sweep()
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_a_killed_download_keeps_only_whole_series(services):
    services.series = dict(clean_market(0, symbols=40).items())

    def fetch():
        return download(Fred(), list(services.series), np.datetime64("2020-01-01").item(), None, False)

    seconds, kept = timed(fetch), set()
    for path in Cache("fred").folder.iterdir():
        path.unlink()
    for number in range(KILLS):
        kill_after(random.Random(number).uniform(0, 0.3) * seconds, fetch)
        files = {path.stem[1:] for path in Cache("fred").folder.glob("*.parquet")}
        assert files >= kept
        for symbol in (kept := files):
            np.testing.assert_allclose(Cache("fred").read(symbol).rows["close"], services.series[symbol])
    services.asked.clear()
    assert (len(fetch().rows), len(services.asked)) == (40, 40 - len(kept))


@pytest.mark.parametrize("action", ["run", "sweep"])
def test_two_at_once_in_one_folder_leave_one_result_and_the_same_tables_as_ever(config, tmp_path, action):
    arguments = [COMMAND, action, config, "--no-report", "--out", tmp_path / "out"]
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    both = [subprocess.Popen(arguments, env=os.environ | {"PYTHONHASHSEED": seed}, **options) for seed in "12"]
    errors = [process.communicate()[1] for process in both]
    assert sorted(process.returncode for process in both) == [0, 2], errors
    getattr(ps, action)(config, tmp_path / "again", report=False)
    assert contents(tmp_path / "out") == contents(tmp_path / "again")
