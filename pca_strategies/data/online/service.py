"""What the downloader needs of a service."""

import datetime
import re
from typing import Protocol

import pandas as pd

SYMBOL = re.compile(r"[A-Z0-9^][A-Z0-9^=&_.-]{0,39}")
"""Anything else could change the meaning of the address that it is put in."""

TIMEOUT = (3, 30)
"""Seconds to connect, and to read."""


class ServiceError(Exception):
    """The service gave no answer that can be trusted. This says nothing about the symbol."""


class UnreachableError(ServiceError):
    """No connection could be made."""


class NoSuchSymbolError(Exception):
    """The service said outright that it does not have the symbol."""


class Service(Protocol):
    """A source of daily rows.

    Attributes:
        title: its name in messages.
        settling_days: how long after a date its row may still be unpublished.
        rescales_history: whether a revision changes the scale of all earlier rows, so that none can be kept.
    """

    title: str
    settling_days: int
    rescales_history: bool

    def spelling(self, symbol: str) -> str:
        """The service's own name for `symbol`."""

    def fetch(self, symbol: str, since: datetime.date) -> pd.DataFrame:
        """Finished rows from `since` on, indexed by date. Raises ServiceError or NoSuchSymbolError."""
