"""How far the span of the model's components has turned since earlier bars."""

from collections import deque

import numpy as np

from ..arrays import Floats, Indices

LAGS = (1, 21, 63)


class SubspaceDrift:
    """Takes each bar's vectors, and gives the largest principal angles at the end, all at once."""

    def __init__(self, symbols: int) -> None:
        self._symbols = symbols
        self._past: deque[tuple[Floats, Floats]] = deque(maxlen=max(LAGS))  # vectors as rows; 1 where modelled
        self._bars = 0
        # By the two counts of components: the (bar, lag) of each pair, and its three cross-products.
        self._pairs: dict[tuple[int, int], list[tuple[int, int, Floats, Floats, Floats]]] = {}
        self._angles: list[tuple[int, int, float]] = []

    def append(self, vectors: Floats, columns: Indices) -> None:
        """Add today's `vectors` (eligible, components), whose symbols are `columns`."""
        today, present = np.zeros((vectors.shape[1], self._symbols)), np.zeros(self._symbols)
        today[:, columns], present[columns] = vectors.T, 1
        for place, lag in enumerate(LAGS):
            if lag <= len(self._past):
                then, was_present = self._past[-lag]
                products = today.dot(then.T), (today * was_present).dot(today.T), (then * present).dot(then.T)
                self._pairs.setdefault(products[0].shape, []).append((self._bars, place, *products))
        self._past.append((today, present))
        self._bars += 1
        if len(today) > 20:  # large products would soon fill the memory
            self._resolve()

    def _resolve(self) -> None:
        for pairs in self._pairs.values():
            bars, places, cross, ours, theirs = map(np.array, zip(*pairs, strict=True))
            cosines = np.linalg.svd(_whitener(ours).mT @ cross @ _whitener(theirs), compute_uv=False)
            smallest = cosines.min(axis=1, initial=1)
            self._angles += zip(bars, places, np.degrees(np.arccos(smallest)), strict=True)
        self._pairs = {}

    def angles(self) -> Floats:
        """(bars, lags) in degrees, on the symbols that both models have. NaN until there is such a bar."""
        self._resolve()
        table = np.full((self._bars, len(LAGS)), np.nan)
        for bar, place, angle in self._angles:
            table[bar, place] = angle
        return table


def _whitener(products: Floats) -> Floats:
    """For each VᵀV in (pairs, k, k), the W that makes V W orthonormal. A direction that V lacks becomes zero."""
    values, vectors = np.linalg.eigh(products)
    whitener: Floats = vectors / np.sqrt(np.where(values > 1e-12, values, np.inf))[:, None, :]
    return whitener
