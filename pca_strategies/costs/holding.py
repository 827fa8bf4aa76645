"""Costs that are paid for the time that positions are held."""

import datetime
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ..arrays import Floats


class Holdings(NamedTuple):
    """The account as it was carried from the close of `date` to the next.

    Attributes:
        values: (symbols,) each position's market value at that close, negative when short.
        cash: short sale proceeds included.
        years: calendar days / 365.
    """

    date: datetime.date
    values: Floats
    cash: float
    years: float


class HoldingCost(ABC):
    """Subclass this and write `charge`. `name` heads its column in the daily table."""

    name: str

    @abstractmethod
    def charge(self, holdings: Holdings) -> Floats:
        """(symbols,) the money that each position pays."""


class BorrowFee(HoldingCost):
    """A yearly fraction of the short market value."""

    name = "borrow_fee"

    def __init__(self, rate: float) -> None:
        self.rate = rate

    def charge(self, holdings: Holdings) -> Floats:
        """(symbols,) short value · rate · years."""
        return np.maximum(holdings.values * (-self.rate * holdings.years), 0.0)


class MarginInterest(HoldingCost):
    """A yearly fraction of borrowed cash."""

    name = "margin_interest"

    def __init__(self, rate: float) -> None:
        self.rate = rate

    def charge(self, holdings: Holdings) -> Floats:
        """(symbols,) the loan · rate · years, shared among the long positions that it paid for."""
        if holdings.cash >= 0:
            return np.zeros(len(holdings.values))
        longs = np.maximum(holdings.values, 0.0)
        shared: Floats = longs * (-holdings.cash * self.rate * holdings.years / longs.sum())
        return shared
