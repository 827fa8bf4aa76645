"""The base of our feeds."""

from typing import Any

import backtrader as bt


class LeanFeed(bt.feed.DataBase):  # type: ignore[misc]
    """A feed of whole bars, which has no use for Backtrader's `tick_` copies of its lines."""

    def advance(self, size: int = 1, datamaster: Any = None, ticks: bool = True) -> None:
        """Move to the next bar. Making those copies would take several times as long as the move."""
        super().advance(size, datamaster, ticks=False)
