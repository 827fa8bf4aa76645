"""Which bars rebalance."""

import datetime


class Schedule:
    """Every n bars, or on the first bar of each week or month, which needs no knowledge of the future."""

    def __init__(self, rebalance: int | str) -> None:
        self._rebalance = rebalance
        self._bars = 0
        self._period: object = None

    def is_due(self, date: datetime.date) -> bool:
        """Whether to rebalance on the next bar that may decide. The first always does."""
        if isinstance(self._rebalance, int):
            period: object = self._bars // self._rebalance
        else:
            period = date.isocalendar()[:2] if self._rebalance == "weekly" else (date.year, date.month)
        self._bars += 1
        due, self._period = period != self._period, period
        return due
