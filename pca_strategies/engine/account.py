"""All that a strategy or an analyzer knows of its engine: today's prices, what is held, and where to go."""

import datetime
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ..arrays import Floats, frozen, read_only
from ..config.settings import ExecutionSettings, Fill
from ..data.prices import Bar, Prices
from .statement import Statement
from .tape import Quotes, Recording, Tape


class Account(ABC):
    """One portfolio on one universe. Arrays have shape (symbols,).

    Attributes:
        symbols: ascending.
        sectors, extra, earlier_close: as in `Prices`.
        bars: how many bars have been delivered whole.
        bar: the latest of them as the source gave it.
        quotes: the same, with bad ticks screened out.
        statement: the holdings and the equity at its close.
        previous: the statement of the bar before.
        target: the weights of the latest decision.
        decided_on: the date of that decision.
        fills_in_parts: whether a symbol may have several fills on one bar.
    """

    bar: Bar
    quotes: Quotes
    fills_in_parts = False

    def __init__(
        self, universe: Prices, execution: ExecutionSettings, max_move: float, recording: Recording | None = None
    ) -> None:
        width = len(universe.symbols)
        self.symbols = read_only(universe.symbols)
        self.sectors, self.extra = universe.sectors, universe.extra
        self.earlier_close = universe.close_before
        self.execution = execution
        self.bars = 0
        self.statement = self.previous = Statement(np.zeros(width), execution.cash, execution.cash)
        self.target = read_only(np.zeros(width))
        self.decided_on: datetime.date | None = None
        self._tape = Tape(self.earlier_close, max_move, recording)
        self._orders = np.zeros(width)

    def adopt(self, max_move: float, fill: Fill | None) -> None:
        """Take on the rules of the strategy that will trade this account."""
        self._tape.max_move = max_move
        self.execution = self.execution.model_copy(update={"fill": fill or self.execution.fill})

    def sync(self) -> int:
        """Catch up with Backtrader, and return how many whole bars there have been. Call it on every tick."""
        return self.bars

    def note(self, order: Any) -> None:  # noqa: B027 (the panel engine has none)
        """Hear of a `bt.Order` that the strategy placed by itself."""

    @property
    def held_weights(self) -> Floats:
        """Each position's value at today's close as a fraction of equity, negative when short."""
        return self.statement.weights(self.quotes.mark)

    @property
    def picks(self) -> Floats:
        """+1, -1 or 0 by the side of the latest decision. A ruined account has none."""
        return np.zeros(len(self.target)) if self.statement.ruined else np.sign(self.target)

    def pnl_by_symbol(self) -> Floats:
        """Today's gain before costs, from positions and prices alone, so that it is a check on the books."""
        quotes, fills = self.quotes, self.statement.fills
        pnl = self.previous.shares * (quotes.mark - quotes.previous_mark)
        pnl += np.bincount(fills.columns, fills.shares * (quotes.mark[fills.columns] - fills.prices), len(pnl))
        for event in self.statement.close_outs:
            pnl[event.column] += event.amount
        return pnl

    def go_to(self, weights: Floats) -> None:
        """Order what it takes to hold `weights` of today's equity at today's closes, for the next bar only.

        The account keeps `weights`.
        """
        wanted = weights * self.statement.equity / self.quotes.divisor
        self.target, self.decided_on = frozen(weights), self.bar.date
        self._orders = wanted - self.statement.shares
        self._send(self._orders)

    def hold(self) -> None:
        """Keep the shares held, and place again whatever part of yesterday's orders was not filled."""
        self._orders = self._orders - self.statement.fills.net_shares(len(self._orders)) * (self._orders != 0)
        self._orders[[event.column for event in self.statement.close_outs if event.kind == "delisted"]] = 0
        self._send(self._orders)

    def _deliver(self, bar: Bar) -> None:
        self.bar, self.quotes = bar, self._tape.read(bar, with_opens=self.execution.fill == "next_open")
        self.previous = self.statement
        self.bars += 1

    def _fill_prices(self) -> Floats:
        """Where yesterday's orders can be filled today, NaN where they cannot."""
        return self.quotes.open if self.execution.fill == "next_open" else self.quotes.close

    @abstractmethod
    def _send(self, orders: Floats) -> None:
        """Place `orders`, in shares to buy."""
