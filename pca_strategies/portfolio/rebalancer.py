"""Takes any weights to the account: on schedule, within the cap, and only where they can be traded."""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats, Indices
from ..config.settings import TradingSettings
from ..engine.account import Account
from ..errors import some_of
from ..universe.window import Window
from .schedule import Schedule


class Rebalancer:
    """Arrays have shape (symbols,).

    Args:
        max_gap: the bars that a symbol may have gone without a price, and still be given a weight.
    """

    def __init__(self, account: Account, settings: TradingSettings, max_gap: int) -> None:
        self._account, self._settings, self._max_gap = account, settings, max_gap
        self._schedule = Schedule(settings.rebalance)
        self._passed_over: set[int] = set()

    def step(self, window: Window, weights: Callable[[Window], Floats]) -> None:
        """Ask for `weights` and go to them if that is due, and otherwise hold."""
        if not self._schedule.is_due(window.date):
            self._account.hold()
        else:
            self._account.go_to(
                self._target(weights(window), window) if window else np.zeros(len(self._account.symbols))
            )

    def warnings(self) -> list[str]:
        """Of the weights that could not be followed."""
        if not self._passed_over:
            return []
        symbols = some_of(self._account.symbols[sorted(self._passed_over)])
        return [f"Weights were left in cash while their symbols were not members, or had no price: {symbols}."]

    def _target(self, target: Floats, window: Window) -> Floats:
        members, held, answer = self._account.bar.members, self._account.held_weights, target[window.columns]
        if np.count_nonzero(target) > np.count_nonzero(answer):
            self._screen_ineligible(target, np.setdiff1d(target.nonzero()[0], window.columns), held)
        elif answer.tobytes() == held[window.columns].tobytes() and answer.any():
            # `window.held` cannot name a holding that is not eligible today, but to return it is to keep them all.
            target = held.copy() if members is None else np.where(members, held, 0.0)
        if (cap := self._settings.max_weight) is not None:
            target = target.clip(-cap, cap)
        if buffer := self._settings.cash_buffer:
            target = np.where(target == held, held, target * (1 - buffer))
        return target

    def _screen_ineligible(self, target: Floats, columns: Indices, held: Floats) -> None:
        """A weight on a symbol outside the window stands if that is a member with a price to size an order by."""
        quotes, members = self._account.quotes, self._account.bar.members
        for column in columns.tolist():
            is_member = members is None or members[column]
            if is_member and quotes.last_real[column] != quotes.mark[column]:  # its last price is in doubt
                target[column] = held[column]
            elif not (is_member and quotes.mark[column] and quotes.bars_unpriced[column] <= self._max_gap):
                target[column] = 0
                self._passed_over.add(column)
