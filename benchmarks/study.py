"""Times the rolling factor study beside a plain loop of iloc, np.cov and eigh with matching.

Usage: python benchmarks/study.py
"""

import timeit
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from threadpoolctl import threadpool_limits
from timing import describe_machine

import pca_strategies as ps
from pca_strategies.data.simulated import simulate

WINDOW = 252


def plain_loop(changes: pd.DataFrame) -> np.ndarray:
    """The last window's matched vectors."""
    count, tracked, kept = min(changes.shape[1], 10), None, []
    for end in range(WINDOW, len(changes) + 1):
        values, vectors = np.linalg.eigh(np.cov(changes.iloc[end - WINDOW : end], rowvar=False))
        values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
        cosines = np.diag(vectors.sum(axis=0)) if tracked is None else tracked.T @ vectors
        rows, order = linear_sum_assignment(-np.abs(cosines))
        tracked = vectors[:, order] * np.sign(cosines[rows, order])
        kept.append((values[order], tracked, np.abs(cosines[rows, order])))
    return kept[-1][1]


def main() -> None:
    """Print the best of three turns at each size, with one BLAS thread for both."""
    closes = simulate(700, 1257, seed=0).close.dropna(axis=1)
    print(describe_machine())
    print(f"{'series':>6}{'ours, s':>9}{'loop, s':>9}{'× ours':>8}")
    for series in (4, 11, 100, 500):
        changes = ps.changes(closes.iloc[:, :series], "log_return")
        with threadpool_limits(1):
            ours = min(timeit.repeat(partial(ps.rolling_eigenvectors, changes, WINDOW), number=1, repeat=3))
            loop = min(timeit.repeat(partial(plain_loop, changes), number=1, repeat=3 if series < 500 else 1))
        print(f"{series:6}{ours:9.3f}{loop:9.3f}{loop / ours:8.1f}")


if __name__ == "__main__":
    main()
