"""What happened in an account on one bar."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices
from .events import Event


class Fills(NamedTuple):
    """Trades, as arrays of shape (trades,). `shares` is negative for a sale."""

    columns: Indices
    shares: Floats
    prices: Floats

    def value(self) -> float:
        """Σ |shares| · price."""
        return float(np.abs(self.shares).dot(self.prices))

    def net_shares(self, symbols: int) -> Floats:
        """(symbols,) the shares bought less the shares sold."""
        return np.bincount(self.columns, self.shares, symbols).astype(float, copy=False)


NO_FILLS = Fills(np.empty(0, dtype=np.intp), np.empty(0), np.empty(0))


class Statement(NamedTuple):
    """The state of an account at one close, and how it got there. Amounts are money.

    Attributes:
        shares: (symbols,) held, negative when short.
        fills: the orders that were filled.
        traded_value: their `value`.
        commission, slippage: what they cost in all.
        fill_costs: (trades,) what each cost, where that is not in proportion to its value.
        close_outs: delistings, returns from a halt, and the positions of a ruined account.
    """

    shares: Floats
    cash: float
    equity: float
    fills: Fills = NO_FILLS
    traded_value: float = 0.0
    commission: float = 0.0
    slippage: float = 0.0
    borrow_fee: float = 0.0
    close_outs: Sequence[Event] = ()
    fill_costs: Floats | None = None

    def cost_of_each_fill(self) -> Floats:
        """(trades,) commission plus slippage."""
        if self.fill_costs is not None:
            return self.fill_costs
        rate = (self.commission + self.slippage) / (self.traded_value or 1)
        return np.abs(self.fills.shares) * self.fills.prices * rate

    def weights(self, marks: Floats) -> Floats:
        """(symbols,) each position's value at `marks` as a fraction of equity, negative when short."""
        values = self.shares * marks
        return values if self.ruined else values / self.equity

    @property
    def ruined(self) -> bool:
        """Whether nothing is left. A ruined account trades no more."""
        return self.equity <= 0
