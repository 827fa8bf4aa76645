"""Series from FRED, the St. Louis Fed's database, through pandas-datareader."""

import datetime
from typing import Any

import pandas as pd

from .service import TIMEOUT, NoSuchSymbolError, ServiceError, UnreachableError

_HEADERS = ("observation_date,", "DATE,")  # today's and the earlier style


class Fred:
    """A `Service`. A series' level is its `close`."""

    title = "FRED"
    settling_days = 45
    rescales_history = False

    def spelling(self, symbol: str) -> str:
        """In capitals."""
        return symbol.strip().upper()

    def fetch(self, symbol: str, since: datetime.date) -> pd.DataFrame:
        """The observations that have a value."""
        import requests
        from pandas_datareader.fred import FredReader

        session = requests.Session()
        session.params = {"cosd": str(since)}  # the reader itself always asks for everything
        session.hooks["response"].append(_judge)
        reader = FredReader(
            symbol, since, datetime.date.today(), retry_count=0, pause=0, timeout=TIMEOUT, session=session
        )
        try:
            levels = reader.read()[symbol].astype(float).dropna()
        except OSError:
            raise UnreachableError("cannot be reached") from None
        except (ValueError, TypeError, LookupError):
            raise ServiceError(f"sent a reply for {symbol} that cannot be read") from None
        return pd.DataFrame({"close": levels.to_numpy()}, pd.DatetimeIndex(levels.index).as_unit("ns"))


def _judge(reply: Any, **_: Any) -> None:
    """The reader raises the same error whatever went wrong, so tell the cases apart before it does."""
    if reply.status_code == 404:
        raise NoSuchSymbolError
    if reply.status_code == 429:
        raise ServiceError("is limiting the rate of requests")
    if not reply.is_redirect and not (reply.status_code == 200 and reply.text.startswith(_HEADERS)):
        raise ServiceError(f"is not working (HTTP {reply.status_code}, and no series)")
