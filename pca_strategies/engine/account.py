"""All that a strategy or an analyzer knows of its engine: today's prices, what is held, and where to go."""

import datetime
from abc import ABC, abstractmethod

import numpy as np

from ..arrays import Floats, Names, read_only
from ..config.settings import ExecutionSettings
from ..data.prices import Bar
from .statement import Statement
from .tape import Quotes, Tape


class Account(ABC):
    """One portfolio on one universe. Arrays have shape (symbols,).

    Attributes:
        symbols: ascending.
        earlier_close: the last real close before the first bar, NaN where there is none.
        bars: how many bars have been delivered whole.
        bar: the latest of them as the source gave it.
        quotes: the same, with bad ticks screened out.
        statement: the holdings and the equity at its close.
        target: the weights of the latest decision.
        decided_on: the date of that decision.
    """

    bar: Bar
    quotes: Quotes
    statement: Statement

    def __init__(
        self, symbols: Names, earlier_close: Floats | None, execution: ExecutionSettings, max_move: float
    ) -> None:
        self.symbols = read_only(symbols)
        self.earlier_close = np.full(len(symbols), np.nan) if earlier_close is None else earlier_close
        self.execution = execution
        self.bars = 0
        self.target = read_only(np.zeros(len(symbols)))
        self.decided_on: datetime.date | None = None
        self._tape = Tape(self.earlier_close, max_move, screens_opens=execution.fill == "next_open")

    @property
    def held_weights(self) -> Floats:
        """Each position's value at today's close as a fraction of equity, negative when short."""
        values = self.statement.shares * self.quotes.mark
        return values if self.statement.ruined else values / self.statement.equity

    def go_to(self, weights: Floats) -> None:
        """Order what it takes to hold `weights` of today's equity at today's closes, for the next bar only."""
        chosen, wanted = weights.nonzero()[0], np.zeros(len(weights))
        wanted[chosen] = weights[chosen] * self.statement.equity / self.quotes.mark[chosen]
        self.target, self.decided_on = read_only(weights), self.bar.date
        self._send(wanted - self.statement.shares)

    def _deliver(self, bar: Bar) -> None:
        self.bar, self.quotes = bar, self._tape.read(bar)
        self.bars += 1

    @abstractmethod
    def _send(self, orders: Floats) -> None:
        """Place `orders`, in shares to buy, in place of any that were placed earlier today."""
