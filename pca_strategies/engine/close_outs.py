"""Positions that end without an order: delistings, and the ruin of the account."""

import numpy as np

from ..arrays import Floats
from ..config.settings import ExecutionSettings
from .events import Event
from .tape import Quotes

LONGEST_HALT = 63
"""A symbol that goes this many bars without a price is gone, even if it trades again."""


class Delistings:
    """Closes holdings that have stopped trading, and settles up with those that were only halted."""

    def __init__(self, execution: ExecutionSettings) -> None:
        self._after = execution.delist_after
        self._recovery = 1 + execution.delisting_return
        self._may_resume: list[Event] = []

    def check(self, held: Floats, quotes: Quotes) -> list[Event]:
        """Today's `resumed` and `delisted` events, for the shares `held` (symbols,) after today's fills.

        A holding is closed at its last price · (1 + delisting_return). If it was only halted, the move
        from there to its new price is booked when that price comes.
        """
        events: list[Event] = []
        if not self._may_resume and not np.count_nonzero(held[quotes.unpriced]):
            return events
        for out in self._may_resume:
            if quotes.bars_unpriced[out.column] == 0:
                price = quotes.close[out.column]
                gain = out.shares * (price - out.price)
                events.append(Event(quotes.date, out.column, "resumed", price, out.price, out.shares, gain))
        for column in ((quotes.bars_unpriced >= self._after) & (held != 0)).nonzero()[0].tolist():
            last, shares = quotes.mark[column], held[column]
            price = last * self._recovery
            events.append(Event(quotes.date, column, "delisted", price, last, shares, shares * (price - last)))
            self._may_resume.append(events[-1])
        self._may_resume = [e for e in self._may_resume if 0 < quotes.bars_unpriced[e.column] < LONGEST_HALT]
        return events


def liquidation(held: Floats, quotes: Quotes) -> list[Event]:
    """`ruined` events that close all the shares `held` (symbols,) at today's marks, which fixes the loss."""
    return [
        Event(quotes.date, column, "ruined", quotes.mark[column], quotes.mark[column], held[column], 0.0)
        for column in np.flatnonzero(held).tolist()
    ]


def apply_close_outs(events: list[Event], held: Floats) -> float:
    """Zero the closed positions in `held` (symbols,), and return the cash that `events` bring in."""
    cash = 0.0
    for event in events:
        if event.kind == "resumed":
            cash += event.amount
        else:
            cash += event.shares * event.price
            held[event.column] = 0
    return cash
