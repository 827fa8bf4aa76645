"""Daily bars from Yahoo Finance, through yfinance."""

import datetime
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import pandas as pd

from .service import TIMEOUT, NoSuchSymbolError, ServiceError, UnreachableError

_SHARE_CLASS = re.compile(r"[./ ]([ABC])$")  # BRK.B is BRK-B there, but the .L of VOD.L names an exchange
_COLUMNS = {
    "Open": "open",
    "High": "high",
    "Low": "low",
    "Close": "close",
    "Adj Close": "adj_close",
    "Volume": "volume",
    "Stock Splits": "split",
}


class Yahoo:
    """A `Service`."""

    title = "Yahoo"
    settling_days = 1
    rescales_history = True

    def spelling(self, symbol: str) -> str:
        """In capitals, with a hyphen before a share class."""
        return _SHARE_CLASS.sub(r"-\1", symbol.strip().upper())

    def fetch(self, symbol: str, since: datetime.date) -> pd.DataFrame:
        """Always up to the latest finished day, because every later split is needed to undo Yahoo's adjustment."""
        import yfinance

        _last.reply = None
        try:
            with _exceptions_shown(yfinance):
                bars = yfinance.Ticker(symbol, session=_session()).history(start=str(since), auto_adjust=False)
        except ServiceError:
            raise
        except Exception as error:
            if _last.reply == "denied":
                raise NoSuchSymbolError from None
            if _last.reply != "empty":
                raise ServiceError(f"sent a reply for {symbol} that cannot be read ({type(error).__name__})") from None
            bars = pd.DataFrame()
        if bars.empty:
            return pd.DataFrame(index=pd.DatetimeIndex([]))
        today = min(pd.Timestamp.now(bars.index.tz).date(), datetime.date.today())  # today's bar is not finished
        rows: pd.DataFrame = bars.tz_localize(None).reindex(columns=list(_COLUMNS)).rename(columns=_COLUMNS)
        rows.index = pd.DatetimeIndex(rows.index).normalize().as_unit("ns")
        return rows[(rows.index < pd.Timestamp(today)) & ~rows.index.duplicated()].astype(float)


def as_quoted(rows: pd.DataFrame) -> pd.DataFrame:
    """Yahoo's `close` and `volume` already allow for later splits. Undo that, or a price filter would foresee them."""
    ratios = rows["split"].where(rows["split"] > 0, 1).to_numpy()
    later = ratios[::-1].cumprod()[::-1] / ratios
    prices = {name: rows[name].to_numpy() * later for name in ("open", "high", "low", "close")}
    return pd.DataFrame({**prices, "adj_close": rows["adj_close"], "volume": rows["volume"] / later})


_last = threading.local()  # what the latest reply to this thread's request for a chart amounted to
_lock, _users = threading.Lock(), list[Any]()


@contextmanager
def _exceptions_shown(yfinance: Any) -> Iterator[None]:
    """By default yfinance logs a failure and returns no rows. That setting is global: the last out restores it."""
    with _lock:
        _users.append(_users[0] if _users else yfinance.config.debug.hide_exceptions)
        yfinance.config.debug.hide_exceptions = False
    try:
        yield
    finally:
        with _lock:
            original = _users.pop()
            yfinance.config.debug.hide_exceptions = False if _users else original


@cache
def _session() -> Any:
    """A session that looks at each reply first: yfinance calls an outage "possibly delisted", and remembers it."""
    from curl_cffi import requests

    class Watchful(requests.Session):  # type: ignore[misc]
        def request(self, method: Any, url: str, *args: Any, **options: Any) -> Any:
            is_chart = "/finance/chart/" in url
            options["timeout"] = TIMEOUT
            try:
                reply = super().request(method, url, *args, **options)
            except requests.exceptions.RequestException as error:
                if is_chart:
                    raise UnreachableError(f"cannot be reached ({type(error).__name__})") from None
                raise
            if is_chart:
                _last.reply = _judge(reply)
            return reply

    return Watchful(impersonate="chrome")


def _judge(reply: Any) -> str | None:
    """`denied`, `empty` or None. Raises for a reply that is about the service and not about the symbol."""
    if reply.status_code == 429:
        raise ServiceError("is limiting the rate of requests")
    if reply.status_code in (401, 403) or "consent.yahoo.com" in str(reply.url):
        return None  # yfinance renews its cookie and asks again
    try:
        chart = reply.json()["chart"]
        if reply.status_code == 200:
            return None if chart["result"][0]["indicators"]["quote"][0] else "empty"
        if reply.status_code == 404 and chart["error"]["code"] == "Not Found":
            return "denied"
        if reply.status_code == 400 and "Data doesn't exist" in chart["error"]["description"]:
            return "empty"
    except (ValueError, LookupError, TypeError):
        pass
    raise ServiceError(f"is not working (HTTP {reply.status_code}, and no prices)")
