"""Costs that are paid on each fill."""

import datetime
from abc import ABC, abstractmethod
from typing import NamedTuple

from ..arrays import Floats, Indices


class Trades(NamedTuple):
    """One bar's fills. Arrays have shape (trades,).

    Attributes:
        columns: each one's place in the universe.
        shares: negative for a sale.
        values: the money traded, always positive.
    """

    date: datetime.date
    columns: Indices
    shares: Floats
    values: Floats


class TradingCost(ABC):
    """Subclass this and write `charge`. `name` heads its column in the daily table."""

    name: str

    @abstractmethod
    def charge(self, trades: Trades) -> Floats:
        """(trades,) the money that each one pays."""


class Proportional(TradingCost):
    """A fraction of the value traded, as commission and slippage are."""

    def __init__(self, name: str, rate: float) -> None:
        self.name, self.rate = name, rate

    def charge(self, trades: Trades) -> Floats:
        """(trades,) value · rate."""
        return trades.values * self.rate
