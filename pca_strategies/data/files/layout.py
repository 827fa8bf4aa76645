"""Which column is which: long, wide, one symbol, or several fields for each of several symbols."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ...config.universes import ReadOptions
from ...errors import DataError
from .headers import Field, field_of, meaning, plain, split_header

PRICE_FIELDS: tuple[Field, ...] = ("close", "adj_close", "open", "adj_open", "volume", "split", "dividend")
RANGE_FIELDS: tuple[Field, ...] = ("high", "low")
_NOT_SYMBOLS = ("year", "month", "weekday", "total", "average")  # unless in capitals
_ADJUSTMENTS = re.compile("adj|ajex|facpr")  # Compustat's and CRSP's factors too
_INDEX_HEADERS = ("", "index", "indexlevel0", "unnamed0")

Headers = dict[int, str]
Series = dict[str | None, dict[Field, int]]
FindLayout = Callable[[list[str], ReadOptions], "Layout"]


@dataclass(frozen=True)
class Layout:
    """Which columns hold what, each by its place among the headers.

    Attributes:
        series: the columns of each symbol's fields. The key is None if the rows or the file name the symbol.
        adjusted_by_vendor: the headers are yfinance's, whose closes allow for its split and dividend columns.
        says_adjusted: a header calls the closes adjusted. A wide table's may or may not be.
    """

    date: int
    symbol: int | None
    series: Series
    time: int | None = None
    adjusted_by_vendor: bool = False
    says_adjusted: bool = False

    @property
    def named_by(self) -> Literal["rows", "files", "headers"]:
        """Where the symbols come from."""
        return "headers" if None not in self.series else "files" if self.symbol is None else "rows"


def _date_and_others(all_headers: list[str], options: ReadOptions) -> tuple[int, Headers]:
    headers = dict(enumerate(all_headers))
    date = _date(headers, options)
    if headers[date] and sum(name.partition(".")[0] == headers[date] for name in all_headers) > 1:
        raise DataError(f"it has several columns called {headers[date]}. Join them on one, or give each its own file.")
    skipped = [
        at
        for at, name in headers.items()
        if plain(name) in _INDEX_HEADERS or (name.lower() in _NOT_SYMBOLS and not name.isupper())
    ]
    return date, {at: name for at, name in headers.items() if at != date and at not in skipped}


def series_layout(all_headers: list[str], options: ReadOptions) -> Layout:
    """The layout of a table of any numbers: a column for each series, or the columns date, symbol and value."""
    date, headers = _date_and_others(all_headers, options)
    symbol = _best(headers, "symbol", "symbol_column")
    if options.price_column or (any(_has_price(headers)) and not _is_wide(headers)):  # or FRED's old DATE,VALUE
        layout = price_layout(all_headers, options)
        levels = {name: own.get("adj_close", own.get("close", 0)) for name, own in layout.series.items()}
        return Layout(layout.date, layout.symbol, {name: {"other": at} for name, at in levels.items()})
    if symbol is None:
        return _wide(date, headers)
    del headers[symbol]
    if len(headers) != 1:
        raise DataError(f"a table with a column of symbols must have one column of values, not {_listed(headers)}.")
    return Layout(date, symbol, {None: {"other": next(iter(headers))}})


def _wide(date: int, headers: Headers, field: Field = "other") -> Layout:
    if repeated := [name for name, count in Counter(headers.values()).items() if count > 1]:
        raise DataError(f"{repeated[0]} heads two columns. Keep one of the two.")
    return Layout(date, None, {name: {field: at} for at, name in headers.items()})


def price_layout(all_headers: list[str], options: ReadOptions, fields: tuple[Field, ...] = PRICE_FIELDS) -> Layout:
    """The layout of `fields` in a price file, or a DataError that names the setting which would settle it."""
    date, headers = _date_and_others(all_headers, options)
    by_vendor = any("stocksplits" in plain(name) for name in headers.values())

    symbol = _named(headers, options.symbol_column, "symbol_column")
    if symbol is None:
        symbol = _best(headers, "symbol", "symbol_column")
    pairs = {at: split_header(name) for at, name in headers.items() if not meaning(name)}
    if symbol is None and pairs and all(pairs.values()) and not any(_has_price(headers)):
        by_symbol: dict[str, Headers] = defaultdict(dict)
        for at, pair in pairs.items():
            assert pair
            by_symbol[pair[0]][at] = pair[1]
        if all(any(_has_price(own)) for own in by_symbol.values()):
            series: Series = {name: _values(own, options, fields) for name, own in by_symbol.items()}
            adjusted = all(_says_adjusted(series[name], own) for name, own in by_symbol.items())
            return Layout(date, None, series, None, by_vendor, adjusted)
    if symbol is None and options.price_column is None and _is_wide(headers):
        return _wide(date, headers, "adj_close")
    values = _values(headers, options, fields)
    return Layout(
        date, symbol, {None: values}, _best(headers, "time", None), by_vendor, _says_adjusted(values, headers)
    )


def _says_adjusted(values: dict[Field, int], headers: Headers) -> bool:
    return "adj_close" in values and field_of(headers[values["adj_close"]]) == "adj_close"


def _has_price(headers: Headers) -> list[bool]:
    return [field_of(name) in ("close", "adj_close") for name in headers.values()]


def _is_wide(headers: Headers) -> bool:
    """Whether the headers are symbols. A few may look like fields: LOW, OPEN and RET are tickers."""
    fields = [name for name in headers.values() if meaning(name)]
    if len(headers) > 20 and all(map(str.isupper, fields)) and 10 * len(fields) < len(headers):
        return True
    like_tickers = all(map(str.isupper, fields)) and len(fields) < 3
    return bool(headers) and not any(_has_price(headers)) and (like_tickers or 10 * len(fields) < len(headers))


def _date(headers: Headers, options: ReadOptions) -> int:
    for found in (
        _named(headers, options.date_column, "date_column"),
        None if options.date_column else _best(headers, "date", None),
        _best(headers, "time", None),
        next((at for at, name in headers.items() if plain(name) in _INDEX_HEADERS), None),
        0 if headers and not meaning(headers[0]) else None,
    ):
        if found is not None:
            return found
    raise DataError(f"no column is clearly the date among {_listed(headers)}. Set `date_column`.")


def _values(headers: Headers, options: ReadOptions, fields: tuple[Field, ...]) -> dict[Field, int]:
    chosen = _named(headers, options.price_column, "price_column")
    found = {field: _best(headers, field, None if chosen is not None else _setting(field)) for field in fields}
    if chosen is not None:
        found["adj_close"] = chosen
        if field_of(headers[chosen]) != "adj_close":
            found["adj_open"] = None
    if found["adj_close"] is not None:
        found["split"] = found["dividend"] = None
    elif found["close"] is None:
        raise DataError(f"no column is clearly the price among {_listed(headers)}. Set `price_column`.")
    elif unknown := [name for name in headers.values() if _ADJUSTMENTS.search(plain(name)) and not meaning(name)]:
        raise DataError(
            f"'{unknown[0]}' may be the adjusted close, or a factor for it. "
            f"Set `price_column` to an adjusted close or to {headers[found['close']]}."
        )
    return {field: at for field, at in found.items() if at is not None}


def _setting(field: Field) -> str | None:
    return "price_column" if field in ("close", "adj_close") else None


def _named(headers: Headers, wanted: str | None, setting: str) -> int | None:
    if wanted is None:
        return None
    for at, name in headers.items():
        if plain(name) == plain(wanted):
            return at
    raise DataError(f"it has no column '{wanted}'. Set `{setting}` to one of {_listed(headers)}.")


def _best(headers: Headers, field: Field, setting: str | None) -> int | None:
    """The column best named for `field`. A tie is an error if a `setting` can settle it, else the first wins."""
    ranks = {at: found[1] for at, name in headers.items() if (found := meaning(name)) and found[0] == field}
    best = {at: headers[at] for at, rank in ranks.items() if rank == min(ranks.values())}
    if len(best) > 1 and setting:
        raise DataError(f"{_listed(best)} could each be the {field.replace('_', ' ')}. Set `{setting}`.")
    return next(iter(best), None)


def _listed(headers: Headers) -> str:
    names = [repr(name[:30]) for name in headers.values()]
    return ", ".join(names[:12]) + (", ..." if len(names) > 12 else "") or "no other columns"
