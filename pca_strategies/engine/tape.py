"""Screens each bar's prices, so that a one-day bad tick is never traded or valued."""

import datetime
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Mask, moved_beyond
from ..data.prices import Bar
from ..data.quality import SMALLEST_SPLIT, looks_like_split
from .events import Event, EventKind


class Quotes(NamedTuple):
    """One bar's prices as the books see them. Arrays have shape (symbols,).

    Attributes:
        days: calendar days since the previous bar.
        close, open: prices that can be traded, NaN where missing or suspect.
        mark, previous_mark: the last close that was not suspect, today and on the previous bar; 0 if none.
        divisor: `mark`, but infinite where there is none.
        returns: from mark to mark: zero for a symbol with no price today, or none before today.
        priced, unpriced: where there is such a close today, and the columns where there is not.
        bars_unpriced: how many bars in a row, ending today, have had none.
        oddities: (kind, column, price) of each suspect price, and of each mark that moved suspiciously.
    """

    date: datetime.date
    days: int
    close: Floats
    open: Floats
    mark: Floats
    previous_mark: Floats
    divisor: Floats
    returns: Floats
    priced: Mask
    unpriced: Indices
    bars_unpriced: Indices
    oddities: list[tuple[EventKind, int, float]]

    def events(self, held: Floats) -> list[Event]:
        """The oddities, with what each did to the shares `held` (symbols,) coming into the bar."""
        events = []
        for kind, column, price in self.oddities:
            reference, shares = self.previous_mark[column], held[column]
            booked = shares * (price - reference) if kind in ("large_move", "possible_split") else 0.0
            events.append(Event(self.date, column, kind, price, reference, shares, booked))
        return events


class _Reading(NamedTuple):
    """One bar's quotes, and each symbol's last real close where that is not its mark."""

    quotes: Quotes
    last_real: Floats | None


Recording = dict[tuple[datetime.date, float, bool], _Reading]
"""What the tapes of runs on the same bars have read, so that only the first run does the work."""


class Tape:
    """Turns bars into quotes, in order.

    A price is suspect if it differs by more than a factor of `max_move` both from the symbol's previous
    real close and from its last close that was not suspect. A true crash is therefore booked a day late.

    Args:
        earlier_close: (symbols,) the last real close before the first bar, NaN where there is none.
        recording: where to keep each bar's reading, and to look for it first.
    """

    def __init__(self, earlier_close: Floats, max_move: float, recording: Recording | None = None) -> None:
        self.max_move = max_move
        self._recording = recording
        self._last_real: Floats | None = None
        self._no_prices = np.full(len(earlier_close), np.nan)
        self._mark, self._divisor = np.fmax(earlier_close, 0.0), np.fmin(earlier_close, np.inf)
        self._bars_unpriced = np.zeros(len(earlier_close), dtype=np.intp)
        self._date: datetime.date | None = None

    def read(self, bar: Bar, with_opens: bool) -> Quotes:
        """The quotes of the next bar. Opens are looked at only if they are to be traded."""
        kept, key = {} if self._recording is None else self._recording, (bar.date, self.max_move, with_opens)
        if key not in kept:
            kept[key] = self._quote(bar, with_opens)
        quotes, self._last_real = kept[key]
        self._date, self._bars_unpriced = bar.date, quotes.bars_unpriced
        self._mark, self._divisor = quotes.mark, quotes.divisor
        return quotes

    def _quote(self, bar: Bar, with_opens: bool) -> _Reading:
        oddities: list[tuple[EventKind, int, float]] = []
        close = self._screen(bar.close, "suspect_close", oddities)
        unpriced = np.isnan(close)
        opening = self._no_prices
        if with_opens and bar.open is not None:  # a bad close taints the whole row that it came in
            opening = self._screen(np.where(unpriced, np.nan, bar.open), "suspect_open", oddities)

        days = (bar.date - (self._date or bar.date)).days
        mark, bars_unpriced = np.where(unpriced, self._mark, close), (self._bars_unpriced + 1) * unpriced
        last_real = None
        if close is not bar.close or self._last_real is not None:  # it differs from the mark only after a suspect close
            last_real = np.where(
                np.isnan(bar.close), self._mark if self._last_real is None else self._last_real, bar.close
            )
            last_real = None if np.array_equal(last_real, mark) else last_real
        divisor, returns = np.where(unpriced, self._divisor, close), (mark - self._mark) / self._divisor
        quotes = Quotes(
            bar.date,
            days,
            close,
            opening,
            mark=mark,
            previous_mark=self._mark,
            divisor=divisor,
            returns=returns,
            priced=~unpriced,
            unpriced=unpriced.nonzero()[0],
            bars_unpriced=bars_unpriced,
            oddities=oddities,
        )
        return _Reading(quotes, last_real)

    def _screen(self, prices: Floats, if_suspect: EventKind, oddities: list[tuple[EventKind, int, float]]) -> Floats:
        """`prices` with the suspect ones blanked. Those go into `oddities`, with every close that is odd but stands."""
        limit = min(self.max_move, SMALLEST_SPLIT)
        # Where there is no earlier price, the divisor is infinite and the mark is zero, so nothing is odd.
        odd = ((prices > limit * self._divisor) | (self._mark > limit * prices)).nonzero()[0]
        if not len(odd):
            return prices
        price, reference = prices[odd], self._mark[odd]
        jumped = moved_beyond(price, reference, self.max_move)
        suspect = jumped & moved_beyond(
            price, reference if self._last_real is None else self._last_real[odd], self.max_move
        )
        kinds: dict[EventKind, Mask] = {if_suspect: suspect}
        if if_suspect == "suspect_close":
            kinds |= {"large_move": jumped & ~suspect, "possible_split": ~jumped & looks_like_split(price, reference)}
        oddities += [(kind, column, prices[column]) for kind, where in kinds.items() for column in odd[where].tolist()]
        screened = prices.copy()
        screened[odd[suspect]] = np.nan
        return screened
