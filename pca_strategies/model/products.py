"""Cross-products of a window of returns, computed afresh or slid forward by one bar.

With X the centred window (rows × symbols), the scatter matrix XᵀX and the Gram matrix XXᵀ have the same
non-zero eigenvalues, so we always decompose the smaller of the two.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from ..arrays import Floats, Indices

# Subtraction leaves rounding errors as large as what was once there. Sums that have shrunk by this
# factor since they were last computed afresh are computed afresh again.
_MAX_SHRINKAGE = 100.0
CONSTANT_RETURN = 1e-13  # a standard deviation below this is the rounding of a fixed rate of growth


@dataclass(frozen=True)
class CrossProducts:
    """A symmetric matrix that, once centred, has (rows - 1) times the model's eigenvalues.

    Attributes:
        matrix: XXᵀ if `is_gram`, else XᵀX, in Fortran order with only the lower triangle valid. A Gram
            matrix may still hold the mean: its centred form is what it does to vectors that sum to zero.
        mean, scale: (eligible,) X is (returns - mean) / scale.
        trace: that of the centred matrix.
        magnitude: the size of the sums that went into `matrix`. Its rounding error is this times epsilon.
    """

    matrix: Floats
    is_gram: bool
    mean: Floats
    scale: Floats
    trace: float
    magnitude: float

    def centred(self) -> Floats:
        """`matrix` with the mean taken out."""
        if not self.is_gram:
            return self.matrix
        ones = np.ones(len(self.matrix))
        row_means = blas.dsymv(1 / len(ones), self.matrix, ones, lower=1)
        return blas.dsyr2(-1.0, row_means - row_means.mean() / 2, ones, a=self.matrix, lower=1)


def standardise(returns: Floats, columns: Indices, correlation: bool) -> tuple[Floats, Floats, Floats]:
    """X (rows, eligible), with the mean and the scale (eligible,) that were taken out of `returns`."""
    centred = returns.take(columns, axis=1)
    mean = np.full(len(centred), 1 / len(centred)) @ centred
    centred -= mean
    if not correlation:
        return centred, mean, np.ones(len(columns))
    deviation = np.sqrt(np.einsum("ij,ij->j", centred, centred) / (len(centred) - 1))
    varies = deviation > CONSTANT_RETURN
    scale = np.where(varies, deviation, 1.0)
    centred *= varies / scale
    return centred, mean, scale


def fresh_products(returns: Floats, columns: Indices, correlation: bool) -> CrossProducts:
    """Cross-products of `columns` of `returns` (rows, symbols), with no memory of earlier bars."""
    centred, mean, scale = standardise(returns, columns, correlation)
    is_gram = len(columns) > len(returns)
    matrix = blas.dsyrk(1.0, centred.T, trans=1 if is_gram else 0, lower=1)
    trace = float(matrix.trace())
    return CrossProducts(matrix, is_gram, mean, scale, trace, trace)


class SlidingGram:
    """XXᵀ for the covariance of more symbols than rows: each bar costs one new row and column."""

    def __init__(self, returns: Floats, columns: Indices) -> None:
        rows = len(returns)
        # Moving rows + 1 cells along this buffer drops the matrix's first row and column with no copying.
        self._buffer = np.empty(2 * rows * (rows + 1))
        self._rebuild(returns, columns)

    def _rebuild(self, returns: Floats, columns: Indices) -> None:
        self._returns, self._columns, self._slides = returns, columns, 0
        self._included = np.zeros(returns.shape[1])
        self._included[columns] = 1
        chosen = returns.take(columns, axis=1)
        self._sums = np.ones(len(returns)) @ returns * self._included
        self._peak = self._trace = float(np.matmul(chosen, chosen.T, out=self._gram()).trace())

    def _gram(self) -> Floats:
        rows = len(self._returns)
        start = self._slides * (rows + 1)
        return self._buffer[start : start + rows * rows].reshape(rows, rows)

    def slide(self, returns: Floats, columns: Indices) -> None:
        """Move to the window `returns` (rows, symbols), one bar after the last one."""
        included = np.zeros(returns.shape[1])
        included[columns] = 1
        change = included - self._included
        oldest = self._returns[0]
        changed = change.nonzero()[0]
        if self._slides == len(returns) or 3 * len(changed) > len(columns):
            self._rebuild(returns, columns)
            return
        self._returns, self._columns, self._included = returns, columns, included
        self._slides += 1
        gram = self._gram()
        newest = returns[-1] * included
        self._sums += newest - oldest * included
        if len(changed):
            self._sums[changed] = returns[:, changed].sum(axis=0) * included[changed]
            moved = returns[:-1, changed]
            gram[:-1, :-1] += (moved * change[changed]) @ moved.T
        gram[-1] = gram[:, -1] = returns.dot(newest)
        self._trace = float(gram.trace())
        self._peak = max(self._peak, self._trace)
        if self._peak > _MAX_SHRINKAGE * self._trace:
            self._rebuild(returns, columns)

    def products(self) -> CrossProducts:
        """Today's matrix, valid until the next slide."""
        rows = len(self._returns)
        mean = self._sums[self._columns] / rows
        trace = self._trace - rows * float(mean @ mean)
        return CrossProducts(self._gram().T, True, mean, np.ones(len(mean)), trace, self._peak)


class SlidingScatter:
    """XᵀX for no more symbols than rows: each bar adds one row's products and takes one away."""

    def __init__(self, returns: Floats, columns: Indices, correlation: bool) -> None:
        self._correlation = correlation
        self._rebuild(returns, columns)

    def _rebuild(self, returns: Floats, columns: Indices) -> None:
        self._returns, self._columns, self._slides = returns, columns, 0
        chosen = returns.take(columns, axis=1)
        self._sums = chosen.sum(axis=0)
        self._scatter = blas.dsyrk(1.0, chosen.T, lower=1)
        self._peaks = self._scatter.diagonal().copy()

    def slide(self, returns: Floats, columns: Indices) -> None:
        """Move to the window `returns` (rows, symbols), one bar after the last one."""
        if self._slides == len(returns) or not np.array_equal(columns, self._columns):
            self._rebuild(returns, columns)
            return
        old, new = self._returns[0, columns], returns[-1, columns]
        self._returns = returns
        self._slides += 1
        self._sums += new - old
        self._scatter = blas.dsyr2(0.5, new + old, new - old, a=self._scatter, lower=1, overwrite_a=1)
        squares = self._scatter.diagonal()
        np.maximum(self._peaks, squares, out=self._peaks)
        if (self._peaks > _MAX_SHRINKAGE * squares).any():
            self._rebuild(returns, columns)

    def products(self) -> CrossProducts:
        """Today's matrix, centred and scaled."""
        rows = len(self._returns)
        mean = self._sums / rows
        matrix = blas.dsyr(-float(rows), mean, a=self._scatter, lower=1)
        if not self._correlation:
            scale = np.ones(len(mean))
            return CrossProducts(matrix, False, mean, scale, float(matrix.trace()), float(self._peaks.sum()))
        variance = matrix.diagonal() / (rows - 1)
        if (self._peaks > _MAX_SHRINKAGE**2 * rows * variance).any():  # a column that is nearly all mean
            return fresh_products(self._returns, self._columns, correlation=True)
        scale = np.sqrt(variance)
        matrix /= scale
        matrix /= scale[:, None]
        magnitude = float((self._peaks / variance).sum())
        return CrossProducts(matrix, False, mean, scale, float(matrix.trace()), magnitude)
