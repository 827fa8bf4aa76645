"""A real Dask scheduler and two worker processes, on loopback."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pandas as pd
import pytest

import pca_strategies as ps
from markets import SMALL, dirty_market
from pca_strategies.sweeps.cluster import Cluster
from processes import linux_only, wait_until

pytest.importorskip("distributed")

STRATEGY = """
import os, pathlib, time
import pca_strategies as ps

class Shipped(ps.RankingStrategy):
    params = (("days", 1),)

    def start(self):
        if "PAUSE_AT" in os.environ:
            with open("started", "a") as log:
                print(self.p.days, file=log)
            while len(pathlib.Path("started").read_text().split()) >= int(os.environ["PAUSE_AT"]):
                time.sleep(0.01)

    def score(self, window):
        from shipped_tools.signals import reversal
        return reversal(window, 1 // (self.p.days != 7) * self.p.days)
"""


@linux_only
def test_a_cluster_that_loses_a_worker_gives_the_local_table(tmp_path, monkeypatch):
    (home := tmp_path / "home/shipped_tools").mkdir(parents=True)
    (home / "__init__.py").touch()
    (home / "signals.py").write_text(
        "def reversal(window, days):\n    return -window.closes[-1] / window.closes[-days - 1]"
    )
    (home.parent / "shipped.py").write_text(STRATEGY)
    dirty_market(1).to_parquet(home.parent / "prices.parquet")
    config = {
        "universes": {"mine": {"path": home.parent / "prices.parquet"}},
        "strategy": SMALL | {"name": f"{home.parent}/shipped.py:Shipped"},
        "sweep": {"strategy.lookback": [20, 30], "strategy.days": range(1, 9)},
        "walk_forward": {"train": 40, "test": 20},
    }
    local = ps.sweep(config, progress=False)
    assert (local.trials["error"] != "").sum() == 2

    waiting, workers = [], Cluster.workers
    monkeypatch.setattr(Cluster, "workers", lambda self: waiting.append(1) or workers(self))
    with ExitStack() as stack:

        def dask(name, *arguments, **environment):
            (tmp_path / name).mkdir()
            options = {"cwd": tmp_path / name, "env": environment, "stderr": subprocess.DEVNULL}
            line = [sys.executable, "-m", "dask", *arguments, "--host=127.0.0.1", "--no-dashboard"]
            process = stack.enter_context(subprocess.Popen([*line, "--dashboard-address=127.0.0.1:0"], **options))
            stack.callback(process.kill)
            return process

        dask("scheduler", "scheduler", "--port=0", f"--scheduler-file={(notice := tmp_path / 'scheduler.json')}")
        address = json.loads(wait_until(lambda: notice.exists() and notice.read_text()))["address"]
        sweeping = stack.enter_context(ThreadPoolExecutor(1)).submit(
            ps.sweep, config, scheduler=address, progress=False
        )

        # Once the sweep has read the files they are gone, so a worker can have only what it was sent.
        wait_until(lambda: waiting)
        shutil.rmtree(home.parent)
        doomed = dask("one", "worker", address, "--nthreads=1", "--no-nanny", PAUSE_AT="3")
        wait_until(lambda: (log := tmp_path / "one/started").exists() and len(log.read_text().split()) == 3)
        dask("two", "worker", address, "--nthreads=1", "--no-nanny", PAUSE_AT="99")
        wait_until((tmp_path / "two/started").exists)
        doomed.kill()
        remote = sweeping.result(timeout=120)

    pd.testing.assert_frame_equal(remote.trials, local.trials, check_exact=True)
    pd.testing.assert_frame_equal(remote["mine"].walk_forward, local["mine"].walk_forward, check_exact=True)
    assert 3 in [death["trial"] for death in remote["mine"].summary["lost_workers"]]


def test_an_address_that_is_no_schedulers_is_a_clear_error():
    config = {"universes": {"toy": {"source": "simulated"}}, "sweep": {"strategy.top_n": [1]}}
    with pytest.raises(ps.UserError, match="no Dask scheduler answers at nonsense://"):
        ps.sweep(config, scheduler="nonsense://")
