"""Times whole processes: a sweep of 24 trials beside the same one in vectorbt, and then one of 1,000.

Usage: python benchmarks/sweep.py [--repeats N] [--skip-large] [--reference DIR]
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from timing import describe_machine, our_command, parse_with_reference, peak_of_all_processes, time_process

GRID = {"strategy.lookback": [125, 250], "strategy.n_factors": [1, 3, 5, 10], "strategy.top_n": [25, 50, 100]}
LARGE = {
    "strategy.lookback": [60, 125, 190, 250],
    "strategy.n_factors": list(range(1, 11)),
    "strategy.top_n": list(range(5, 130, 5)),
}


def main() -> None:
    """Print each contestant's median time, and the peak memory of all its processes together."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--skip-large", action="store_true")
    options, prices = parse_with_reference(parser)
    print(describe_machine())
    with tempfile.TemporaryDirectory() as scratch:
        commands = {
            "pca-strategies": lambda: our_command("sweep", prices, Path(scratch), sweep=GRID),
            "vectorbt": lambda: [sys.executable, options.reference / "peers.py", "vectorbt_sweep", prices],
            "1,000 trials": lambda: our_command("sweep", prices, Path(scratch), sweep=LARGE),
        }
        rivals = ("pca-strategies", "vectorbt")
        peaks = {name: peak_of_all_processes(commands[name]()) for name in rivals}  # this also fills the caches
        rounds = [{name: time_process(commands[name]()).seconds for name in rivals} for _ in range(options.repeats)]
        ours = statistics.median(taken["pca-strategies"] for taken in rounds)
        for name in rivals:
            seconds = [taken[name] for taken in rounds]
            median, spread = statistics.median(seconds), f"{min(seconds):.2f}-{max(seconds):.2f}"
            print(f"{name:16}{median:8.2f} s{spread:>14}{peaks[name]:7.0f} MB{median / ours:7.2f} × ours", flush=True)
        if not options.skip_large:
            seconds, peak = (
                time_process(commands["1,000 trials"]()).seconds,
                peak_of_all_processes(commands["1,000 trials"]()),
            )
            print(f"{'1,000 trials':16}{seconds:8.2f} s{peak:21.0f} MB")


if __name__ == "__main__":
    main()
