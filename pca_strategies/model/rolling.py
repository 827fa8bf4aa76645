"""PCA of a window that moves forward one bar at a time."""

from typing import Literal

import numpy as np
import scipy.linalg

from ..arrays import Floats, Indices, read_only
from .factors import FactorModel, count_explaining
from .lanczos import Lanczos
from .products import CrossProducts, SlidingGram, SlidingScatter, fresh_products, standardise
from .threads import one_blas_thread

FactorCount = int | float | Literal["marchenko_pastur"]

# Cross-products square the data, so they resolve an eigenvalue to 1e-9 only if it is this large beside them.
_RESOLVED = 1e-6
# LAPACK beats Lanczos on small matrices, and when many of the components are wanted.
_LANCZOS_MIN_SIZE = 80
_LANCZOS_MAX_SHARE = 0.1
_FEW_ROWS = 4


class RollingPCA:
    """Fits the model on each bar, reusing the last bar's work where that is faster and just as exact.

    Args:
        n_factors: a count, a share of variance to explain, or "marchenko_pastur".
        correlation: decompose the correlation matrix in place of the covariance matrix.

    Attributes:
        iterated: how many fits Lanczos answered. LAPACK answered the rest, so only this shows a solver
            that has silently become slow.
    """

    def __init__(self, n_factors: FactorCount, correlation: bool = False) -> None:
        self.iterated = 0
        self._n_factors = n_factors
        self._correlation = correlation
        self._lanczos = Lanczos()
        self._sliding: SlidingGram | SlidingScatter | None = None
        self._last_bar = 0
        self._hint: Floats | None = None  # the sum of the last matrix's leading vectors

    def fit(self, returns: Floats, columns: Indices, bar: int, at_least: int = 0) -> tuple[FactorModel, int]:
        """The model of one window, and how many of its components `n_factors` asks for.

        Args:
            returns: (rows, symbols) finite, oldest first. It must not be changed afterwards.
            columns: (eligible,) the symbols to model, ascending.
            bar: the number of the window's last bar. Consecutive bars share work.
            at_least: include this many components even if `n_factors` asks for fewer.
        """
        with one_blas_thread():
            consecutive, self._last_bar = bar == self._last_bar + 1, bar
            products = self._products(returns, columns, consecutive)
            if (ceiling := self._lanczos.ceiling) and not (consecutive and ceiling.survives(returns[-1], columns)):
                self._lanczos.ceiling = None
            trace = products.trace
            if isinstance(self._n_factors, float):
                values, vectors = _by_lapack(products.centred(), len(products.matrix))
                count = count_explaining(self._n_factors, values, trace)
            else:
                count = self._count(products, returns, columns)
                values, vectors = self._largest(products, max(count, at_least))

            kept = min(max(count, at_least), len(values))
            if values[kept - 1] <= _RESOLVED * products.magnitude:
                self._lanczos.ceiling = None
                values, vectors, trace = _by_svd(returns, columns, self._correlation)
                vectors = vectors[:, : (kept := min(kept, len(values)))].copy(order="F")
            elif products.is_gram:
                vectors = _times(vectors[:, :kept].T / np.sqrt(values[:kept, None]), returns).take(columns, axis=1)
                vectors = (vectors / products.scale if self._correlation else vectors).T
            else:
                vectors = vectors[:, :kept].copy(order="F")  # a view would hold on to all the others

        degrees = len(returns) - 1
        following = max(float(values[kept]), 0) / degrees if kept < len(values) else 0.0
        arrays = (products.mean, products.scale, values[:kept] / degrees, vectors)
        mean, scale, eigenvalues, vectors = map(read_only, arrays)
        model = FactorModel(mean, scale, eigenvalues, vectors, trace / degrees, following)
        if self._lanczos.ceiling and not self._correlation:  # a correlation's rows are all rescaled on every bar
            self._lanczos.ceiling.anchor(returns, columns, model)
        return model, min(count, kept)

    def _products(self, returns: Floats, columns: Indices, consecutive: bool) -> CrossProducts:
        wide = len(columns) > len(returns)
        if wide and self._correlation:  # every column's scale changes on every bar, so nothing can be kept
            self._sliding = None
            return fresh_products(returns, columns, correlation=True)
        if consecutive and self._sliding and wide == isinstance(self._sliding, SlidingGram):
            self._sliding.slide(returns, columns)
        elif wide:
            self._sliding = SlidingGram(returns, columns)
        else:
            self._sliding = SlidingScatter(returns, columns, self._correlation)
        return self._sliding.products()

    def _count(self, products: CrossProducts, returns: Floats, columns: Indices) -> int:
        if isinstance(self._n_factors, int):
            return self._n_factors
        if not self._correlation:
            products = fresh_products(returns, columns, correlation=True)
        noise_edge = (1 + np.sqrt(len(columns) / len(returns))) ** 2
        values = np.linalg.eigvalsh(products.centred()) / (len(returns) - 1)
        return max(int((values > noise_edge).sum()), 1)

    def _largest(self, products: CrossProducts, count: int) -> tuple[Floats, Floats]:
        """`count` eigenpairs, and one more eigenvalue if there is one."""
        size = len(products.matrix)
        if size < _LANCZOS_MIN_SIZE or count > _LANCZOS_MAX_SHARE * size:
            return _by_lapack(products.centred(), min(count + 1, size))
        pairs = None
        if self._hint is not None:
            start = np.zeros(size)
            kept = self._hint[products.is_gram :][:size]  # a Gram matrix has lost its oldest row
            start[: len(kept)] = kept
            pairs = self._lanczos.solve(products, count, start)
        self.iterated += pairs is not None
        values, vectors = pairs or _by_lapack(products.centred(), count + 1)
        self._hint = vectors[:, :count].sum(axis=1)
        return values, vectors


def _times(rows: Floats, matrix: Floats) -> Floats:
    """`rows` @ `matrix`. BLAS first copies the whole matrix, unless it is given one row at a time."""
    product: Floats = (rows[:, None] @ matrix)[:, 0] if len(rows) <= _FEW_ROWS else rows @ matrix
    return product


def _by_lapack(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    size = len(matrix)
    if 6 * count <= size:
        subset = (size - count, size - 1)
        values, vectors = scipy.linalg.eigh(matrix, subset_by_index=subset, check_finite=False)
        if len(values) == count:  # bisection can come back short when eigenvalues are equal
            return values[::-1], vectors[:, ::-1]
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def _by_svd(returns: Floats, columns: Indices, correlation: bool) -> tuple[Floats, Floats, float]:
    """Slow, but exact when one huge return dwarfs the rest, or the window has few components."""
    centred = standardise(returns, columns, correlation)[0]
    _, singular, right = scipy.linalg.svd(centred, full_matrices=False, lapack_driver="gesvd")
    rank = int((singular > singular[0] * max(centred.shape) * np.finfo(float).eps).sum())
    return singular[:rank] ** 2, right[:rank].T, float(singular @ singular)
