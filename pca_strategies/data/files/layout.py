"""Which column is which: long, wide, one symbol, or several fields for each of several symbols."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NoReturn

from ...config.universes import ReadOptions
from ...errors import DataError
from .headers import Field, Headers, best, field_of, has_price, listed, meaning, named, plain, split_header
from .shape import IN_HEADERS, Shape, find_shape
from .sheets import Sheet

PRICE_FIELDS: tuple[Field, ...] = ("close", "adj_close", "open", "adj_open", "volume", "split", "dividend")
RANGE_FIELDS: tuple[Field, ...] = ("high", "low")
_ADJUSTMENTS = re.compile("adj|ajex|facpr")  # Compustat's and CRSP's factors too

Series = dict[str | None, dict[Field, int]]
FindLayout = Callable[[Sheet, ReadOptions], "Layout"]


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


class _CellsNeededError(Exception):
    pass


class _HeadersOnly(Sheet):
    def __init__(self, headers: Sequence[str]) -> None:
        self.headers = list(headers)

    def fetch(self, columns: Sequence[int]) -> NoReturn:
        raise _CellsNeededError


def remembering(find_layout: FindLayout) -> FindLayout:
    """For files that are read with the same options: a layout that the headers alone settle is found only once."""
    known: dict[tuple[str, ...], Layout] = {}

    def find(sheet: Sheet, options: ReadOptions) -> Layout:
        if (headers := tuple(sheet.headers)) not in known:
            try:
                known[headers] = find_layout(_HeadersOnly(headers), options)
            except _CellsNeededError:
                return find_layout(sheet, options)
        return known[headers]

    return find


def series_layout(sheet: Sheet, options: ReadOptions) -> Layout:
    """The layout of a table of any numbers: a column for each series, or the columns date, symbol and value."""
    shape = find_shape(sheet, options, needs_price=False)
    if not shape.wide and (options.price_column or has_price(shape.headers)):  # or FRED's old DATE,VALUE
        layout = _price_layout(shape, options, PRICE_FIELDS)
        levels = {name: own.get("adj_close", own.get("close", 0)) for name, own in layout.series.items()}
        return Layout(layout.date, layout.symbol, {name: {"other": at} for name, at in levels.items()})
    if shape.symbol is None:
        return _wide(shape.date, shape.headers)
    values = {at: name for at, name in shape.headers.items() if at != shape.symbol}
    if len(values) != 1:
        raise DataError(f"a table with a column of symbols must have one column of values, not {listed(values)}.")
    return Layout(shape.date, shape.symbol, {None: {"other": next(iter(values))}})


def _wide(date: int, headers: Headers, field: Field = "other") -> Layout:
    if repeated := [name for name, count in Counter(headers.values()).items() if count > 1]:
        raise DataError(f"{repeated[0]} heads two columns. Keep one of the two.")
    return Layout(date, None, {name: {field: at} for at, name in headers.items()})


def price_layout(sheet: Sheet, options: ReadOptions, fields: tuple[Field, ...] = PRICE_FIELDS) -> Layout:
    """The layout of `fields` in a price file, or a DataError that names the setting which would settle it."""
    return _price_layout(find_shape(sheet, options, needs_price=True), options, fields)


def _price_layout(shape: Shape, options: ReadOptions, fields: tuple[Field, ...]) -> Layout:
    date, symbol, headers = shape.date, shape.symbol, shape.headers
    by_vendor = any("stocksplits" in plain(name) for name in headers.values())
    pairs = {at: split_header(name) for at, name in headers.items() if not meaning(name)}
    if symbol is None and pairs and all(pairs.values()) and not has_price(headers):
        by_symbol: dict[str, Headers] = defaultdict(dict)
        for at, pair in pairs.items():
            assert pair
            by_symbol[pair[0]][at] = pair[1]
        if all(has_price(own) for own in by_symbol.values()):
            series: Series = {name: _values(own, options, fields) for name, own in by_symbol.items()}
            adjusted = all(_says_adjusted(series[name], own) for name, own in by_symbol.items())
            return Layout(date, None, series, None, by_vendor, adjusted)
    if shape.wide:
        return _wide(date, headers, "adj_close")
    values = _values(headers, options, fields)
    return Layout(date, symbol, {None: values}, best(headers, "time", None), by_vendor, _says_adjusted(values, headers))


def _says_adjusted(values: dict[Field, int], headers: Headers) -> bool:
    return "adj_close" in values and field_of(headers[values["adj_close"]]) == "adj_close"


def _values(headers: Headers, options: ReadOptions, fields: tuple[Field, ...]) -> dict[Field, int]:
    chosen = None if options.price_column is None else named(headers, options.price_column, "price_column")
    found = {field: best(headers, field, None if chosen is not None else _setting(field)) for field in fields}
    if chosen is not None:
        found["adj_close"] = chosen
        if field_of(headers[chosen]) != "adj_close":
            found["adj_open"] = None
    if found["adj_close"] is not None:
        found["split"] = found["dividend"] = None
    elif found["close"] is None:
        raise DataError(
            f"no column is clearly the price among {listed(headers)}. Set `price_column`; or, if every column is a "
            f"symbol, `symbol_column: {IN_HEADERS}`."
        )
    elif unknown := [name for name in headers.values() if _ADJUSTMENTS.search(plain(name)) and not meaning(name)]:
        raise DataError(
            f"'{unknown[0]}' may be the adjusted close, or a factor for it. "
            f"Set `price_column` to an adjusted close or to {headers[found['close']]}."
        )
    return {field: at for field, at in found.items() if at is not None}


def _setting(field: Field) -> str | None:
    return "price_column" if field in ("close", "adj_close") else None
