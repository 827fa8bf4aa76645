"""How much each principal component changes from one bar to the next."""

import pandas as pd

from pca_strategies.arrays import Floats, Indices
from pca_strategies.model.tracking import Tracked
from pca_strategies.strategies.window import Window

from .base import FactorAnalyzer


class EigenStability(FactorAnalyzer):
    """Records the table `eigen_stability`, with a row per date and tracked component.

    Its columns are `eigenvalue` (variance per bar), `rank` by size on the day, `similarity` (|cosine| with
    the component's last vector; under 0.5 it was replaced by another) and `variance_share`.
    """

    def start(self) -> None:
        """Begin with nothing recorded."""
        super().start()
        self._eigenvalues: list[Floats] = []
        self._ranks: list[Indices] = []
        self._similarities: list[Floats] = []
        self._shares: list[Floats] = []

    def record_factors(self, window: Window, tracked: Tracked) -> None:
        """Note today's sizes and similarities."""
        self._eigenvalues.append(tracked.model.eigenvalues)
        self._ranks.append(tracked.ranks)
        self._similarities.append(tracked.similarity)
        self._shares.append(tracked.model.variance_shares)

    def tables(self) -> dict[str, pd.DataFrame]:
        """The one table."""
        table = self.component_table(
            eigenvalue=self._eigenvalues, rank=self._ranks, similarity=self._similarities, variance_share=self._shares
        )
        return {"eigen_stability": table}
