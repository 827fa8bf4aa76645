"""Brings the cache up to date for many symbols: all of them, or an error."""

import datetime
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import tenacity

from ... import progress
from ...errors import DataError, some_of
from .cache import Cache, Entry
from .service import SYMBOL, NoSuchSymbolError, Service, ServiceError, UnreachableError

FIRST_PAUSE_SECONDS = 1.0
_ATTEMPTS = 5
_THREADS = 4
_OVERLAP_ROWS = 5
_SAME = 1e-5  # Yahoo's adjusted closes differ in the seventh digit from one reply to the next
_DAYS_TO_BELIEVE = {True: 30, False: 1}  # that a symbol is absent: when that was said outright, and when not


@dataclass(frozen=True)
class Download:
    """Each symbol's rows, under the caller's own spelling, and the symbols that the service does not have."""

    rows: dict[str, pd.DataFrame]
    unavailable: tuple[str, ...]
    notes: tuple[str, ...]


def download(
    service: Service, symbols: list[str], since: datetime.date, until: datetime.date | None, refresh: bool
) -> Download:
    """The rows of `symbols` from `since` to at least `until`, which by default is the latest finished day."""
    job = _Job(service, since, until or datetime.date.max, refresh)
    names: dict[str, str] = {}
    for symbol in symbols:
        names.setdefault(service.spelling(symbol), symbol)
    entries = job.run([name for name in names if SYMBOL.fullmatch(name)])
    rows = {names[name]: entry.rows for name, entry in entries.items() if len(entry.rows)}
    notes = []
    if job.cache.unwritable:
        notes.append(f"The download could not be kept in {job.cache.folder}: {job.cache.unwritable}.")
    if dropped := [names[name] for name, entry in entries.items() if entry.denied and len(entry.rows)]:
        notes.append(f"{service.title} no longer has {some_of(dropped)}, so the cached history is used.")
    return Download(rows, tuple(symbol for symbol in names.values() if symbol not in rows), tuple(notes))


class _Job:
    def __init__(self, service: Service, since: datetime.date, until: datetime.date, refresh: bool) -> None:
        self.cache = Cache(service.title.lower())
        self._service, self._since, self._until, self._refresh = service, since, until, refresh
        self._today = datetime.date.today()
        self._connected = False
        self._given_up = threading.Event()

    def run(self, symbols: list[str]) -> dict[str, Entry]:
        """An entry for each of `symbols`."""
        cached = {symbol: self.cache.read(symbol) for symbol in symbols}
        entries = {symbol: entry for symbol, entry in cached.items() if entry and self._is_enough(entry)}
        wanted = [symbol for symbol in symbols if symbol not in entries]
        pool = ThreadPoolExecutor(_THREADS)
        try:
            # The first goes alone: it fetches the cookie, and finds out quickly if there is no network.
            for batch in (wanted[:1], wanted[1:]):
                futures = {pool.submit(self._update, symbol): symbol for symbol in batch}
                for future in as_completed(futures):
                    entries[futures[future]] = future.result()
                    progress.report(f"Downloading from {self._service.title}", len(entries), len(symbols))
        except ServiceError as error:
            stale = sum(cached[symbol] is not None for symbol in wanted if symbol not in entries)
            raise DataError(self._failure(error, symbols, entries, stale)) from None
        finally:
            self._given_up.set()
            pool.shutdown(cancel_futures=True)

        if not any(len(entry.rows) for entry in entries.values()):
            raise DataError(f"{self._service.title} has nothing for {some_of(symbols)}. Check the symbols and dates.")
        for symbol in wanted:  # only now is an empty reply known not to be the service's reply to everything
            if entries[symbol].rows.empty:
                self.cache.write(symbol, entries[symbol])
        return entries

    def _failure(self, error: ServiceError, symbols: list[str], done: dict[str, Entry], stale: int) -> str:
        older = f", and {stale} more for other dates (an earlier `end` may do)" if stale else ""
        return (
            f"{self._service.title} {error}. Nothing was run, because part of a universe would mislead. "
            f"{len(done)} of {len(symbols)} symbols are cached in {self.cache.folder}{older}. Still to fetch: "
            f"{some_of(symbol for symbol in symbols if symbol not in done)}. Run it again later, and it will resume."
        )

    def _is_enough(self, entry: Entry) -> bool:
        age = (self._today - entry.fetched_on).days
        if self._refresh or entry.since > self._since:
            return False
        if entry.rows.empty:
            return age < _DAYS_TO_BELIEVE[entry.denied]
        settled = (entry.fetched_on - self._until).days > self._service.settling_days
        return age <= 0 or settled or entry.rows.index[-1].date() >= self._until

    def _update(self, symbol: str) -> Entry:
        with self.cache.locked(symbol):
            old = self.cache.read(symbol)
            if old and self._is_enough(old):  # another process has just fetched it
                return old
            since = min(self._since, old.since) if old else self._since
            known = old.rows if old else pd.DataFrame(index=pd.DatetimeIndex([]))
            entry = Entry(known, since, self._today)
            try:
                extendable = old is not None and len(known) > 0 and old.since == since and not self._refresh
                entry = replace(entry, rows=self._extended(symbol, known, since, extendable))
            except NoSuchSymbolError:
                entry = replace(entry, denied=True)
            if len(entry.rows):
                self.cache.write(symbol, entry)
            return entry

    def _extended(self, symbol: str, known: pd.DataFrame, since: datetime.date, extendable: bool) -> pd.DataFrame:
        """New rows are appended only if those that overlap show that history has not been rewritten."""
        if extendable:
            overlap = known.iloc[-_OVERLAP_ROWS:]
            new = self._fetch(symbol, overlap.index[0].date())
            levels = [name for name in ("close", "adj_close") if name in known]
            again = new.reindex(index=overlap.index, columns=levels)
            if np.allclose(again, overlap[levels], rtol=_SAME, atol=0, equal_nan=True):
                return pd.concat([known, new[new.index > known.index[-1]]])
        whole = self._fetch(symbol, since)
        if whole.empty and len(known):
            raise ServiceError(f"sent no rows for {symbol}, though it has before. If that lasts, delete its cache file")
        if whole.empty or known.empty or self._service.rescales_history:
            return whole
        return pd.concat([known[known.index < whole.index[0]], whole])  # FRED serves only some years of some series

    def _fetch(self, symbol: str, since: datetime.date) -> pd.DataFrame:
        def worth_retrying(error: BaseException) -> bool:
            return isinstance(error, ServiceError) and (self._connected or not isinstance(error, UnreachableError))

        def pause(seconds: float) -> None:
            if self._given_up.wait(seconds):
                raise ServiceError("was given up on")

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(worth_retrying),
            wait=tenacity.wait_exponential(FIRST_PAUSE_SECONDS) + tenacity.wait_random(0, FIRST_PAUSE_SECONDS),
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            sleep=pause,
            reraise=True,
        )
        rows = retrying(self._service.fetch, symbol, since)
        self._connected = True
        return rows
