"""What a strategy is shown on each bar."""

import datetime
from collections.abc import Callable
from functools import cached_property

from ..arrays import Floats, Indices, Names, read_only
from ..engine.account import Account
from ..model.factors import FactorModel
from ..model.history import History


class Window:
    """The recent past of today's eligible symbols. Nothing in it reaches past today, or can be changed.

    Arrays have a column per eligible symbol, in the order of `symbols`, and their oldest row first.
    Each is computed when it is first asked for.

    Attributes:
        date: today.
        columns: (eligible,) each symbol's place in the whole universe.
    """

    def __init__(
        self, account: Account, history: History, fit: Callable[[Floats, Indices], tuple[FactorModel, int]]
    ) -> None:
        self.date: datetime.date = account.bar.date
        self.columns: Indices = read_only(history.eligible().nonzero()[0])
        self._all_symbols, self._all_held = account.symbols, account.held_weights
        self._all_returns, self._all_closes = history.returns, history.closes
        self._fit = fit

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def symbols(self) -> Names:
        """(eligible,) ascending."""
        return read_only(self._all_symbols[self.columns])

    @cached_property
    def returns(self) -> Floats:
        """(lookback - 1, eligible) simple returns. The last row is today's."""
        return read_only(self._all_returns.take(self.columns, axis=1))

    @cached_property
    def last_returns(self) -> Floats:
        """(eligible,) today's returns: `returns[-1]`, without gathering the other rows."""
        return read_only(self._all_returns[-1:].ravel()[self.columns])

    @cached_property
    def closes(self) -> Floats:
        """(lookback, eligible) total-return closes. A missing one takes the last real one."""
        return read_only(self._all_closes.take(self.columns, axis=1))

    @cached_property
    def held(self) -> Floats:
        """(eligible,) each position as a fraction of equity after today's fills, negative when short."""
        return read_only(self._all_held[self.columns])

    @cached_property
    def _fitted(self) -> tuple[FactorModel, int]:
        return self._fit(self._all_returns, self.columns)

    @cached_property
    def model(self) -> FactorModel:
        """The `n_factors` largest principal components of `returns`."""
        widest, count = self._fitted
        return widest.leading(count)

    @property
    def widest_model(self) -> FactorModel:
        """The same fit, with any further components that an analyzer has reserved."""
        return self._fitted[0]
