"""The largest eigenpairs of cross-products by Lanczos iteration, each answer proved before it is used.

The loop calls BLAS directly because at this size NumPy's dispatch costs as much as the arithmetic. Keyword
arguments are slow too: the trailing 0s and 1s are unit strides, "lower triangle" and "write in place".
"""

import numpy as np
from scipy.linalg import blas, lapack

from ..arrays import Floats
from .products import CrossProducts

# A vector is within residual / gap of the true one, where gap is the distance to any other eigenvalue.
_VECTOR_ERROR = 1e-8
_NEXT_RESIDUAL = 1e-3  # relative; the error of an eigenvalue goes as the square of its residual
_SINGLE_EPSILON = float(np.finfo(np.float32).eps)


class Lanczos:
    """Solves a sequence of similar problems, and learns from each how many steps the next will take."""

    def __init__(self) -> None:
        self._expected_steps = 0

    def solve(self, products: CrossProducts, count: int, start: Floats) -> tuple[Floats, Floats] | None:
        """The `count` largest eigenvalues and an estimate of the next, and `count` vectors; None if unproved.

        `start` (size,) is a mix of the wanted vectors, as far as they are known.
        """
        matrix, size = products.matrix, len(start)
        limit = size // 2
        symv, gemv, axpy, dot, scale = blas.dsymv, blas.dgemv, blas.daxpy, blas.ddot, blas.dscal
        diagonal, off_diagonal = np.empty(limit), np.empty(limit)
        exhausted = 1e-14 * products.magnitude
        next_check = min(max(self._expected_steps, count + 2), limit)

        # Keeping every vector orthogonal to a constant one centres a Gram matrix at no cost.
        basis = np.empty((limit + 2, size))
        basis[0] = constant = size**-0.5 if products.is_gram else 0.0
        image = np.subtract(start, constant**2 * start.sum(), out=basis[1])
        current, norm = basis[0], dot(image, image) ** 0.5
        if norm == 0:
            return None
        for steps in range(1, limit + 1):
            previous, current = current, scale(1 / norm, image)
            image = symv(1.0, matrix, current, 0.0, basis[steps + 1], 0, 1, 0, 1, 1, 1)
            axpy(previous, image, size, -norm)
            diagonal[steps - 1] = along = dot(image, current)
            axpy(current, image, size, -along)
            spanned = basis[: steps + 1]
            gemv(-1.0, spanned.T, spanned.dot(image), 1.0, image, 0, 1, 0, 1, 0, 1)
            off_diagonal[steps - 1] = norm = dot(image, image) ** 0.5
            if not norm > exhausted:
                return None
            if steps < next_check:
                continue

            values, mix = _largest_of_tridiagonal(diagonal[:steps], off_diagonal[:steps], count + 1)
            gaps = values[:-1] - values[1:]
            gaps[-1] /= 2
            ceiling = values[-1] + gaps[-1]  # to be proved above all that we leave out
            gaps[1:] = np.minimum(gaps[1:], gaps[:-1])
            if not gaps.min() > exhausted:
                return None
            error = norm * float(np.abs(mix[-1, :count] / gaps).max())
            error = max(error, norm * abs(mix[-1, count]) / (values[-1] or 1) * _VECTOR_ERROR / _NEXT_RESIDUAL)
            if error < 0.9 * _VECTOR_ERROR:
                self._expected_steps = steps - (error < _VECTOR_ERROR / 20)
                vectors = (mix[:, :count].T @ spanned[1:]).T
                accurate = _residuals_within(_VECTOR_ERROR * gaps, matrix, values[:-1], vectors, constant)
                found = accurate and _nothing_else_above(ceiling, products, values[:-1], vectors, constant)
                return (values, vectors) if found else None
            next_check = min(steps + 2 + steps // 16, limit)
        return None


def _largest_of_tridiagonal(diagonal: Floats, off_diagonal: Floats, count: int) -> tuple[Floats, Floats]:
    """All the values, and vectors by inverse iteration for only the largest: the quickest way at this size."""
    size, inner = len(diagonal), off_diagonal[:-1]
    values = lapack.dsterf(diagonal, inner)[0][-count:]
    vectors = lapack.dstein(diagonal, inner, values, np.ones(size, np.int32), np.full(size, size, np.int32))[0]
    return values[::-1], vectors[:, ::-1]


def _residuals_within(allowed: Floats, matrix: Floats, values: Floats, vectors: Floats, constant: float) -> bool:
    """Whether each |A v - λ v|, computed from the matrix itself, is at most `allowed`."""
    residuals = blas.dsymm(1.0, matrix, vectors, -1.0, vectors * values, lower=1, overwrite_c=1).T
    residuals -= constant**2 * residuals.sum(axis=1, keepdims=True)
    return bool(((residuals * residuals).sum(axis=1) <= allowed * allowed).all())


def _nothing_else_above(
    ceiling: float, products: CrossProducts, values: Floats, vectors: Floats, constant: float
) -> bool:
    """Whether every other eigenvalue is below `ceiling`.

    Residuals cannot show this: Lanczos sees only one of two equal eigenvalues. But ceiling · I less the
    matrix, with the known pairs and the constant vector lifted clear, has a Cholesky factor just when it
    is so. Single precision halves the time, and its rounding is allowed for by lowering the ceiling.
    """
    size = len(vectors)
    lift = 4 * products.magnitude / ceiling
    known = np.empty((size, len(values) + 1), np.float32, order="F")
    known[:, 0] = constant * lift**0.5
    known[:, 1:] = vectors * np.sqrt(values / ceiling)
    slack = products.matrix.astype(np.float32)
    slack = blas.ssyrk(1.0, known, -1 / ceiling, slack, lower=1, overwrite_c=1)
    slack.T.ravel()[:: size + 1] += 1 - 4 * _SINGLE_EPSILON * (size + lift)
    factor, failed_at = lapack.spotrf(slack, lower=1, clean=0, overwrite_a=1)
    return bool(failed_at == 0 and factor[-1, -1] > 0)  # a NaN from overflow would reach the last cell
