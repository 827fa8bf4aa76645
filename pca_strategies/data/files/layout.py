"""Which column is which: long, wide, one symbol, or several fields for each of several symbols."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from ...config.universes import ReadOptions
from ...errors import DataError
from .headers import Field, field_of, meaning, plain, split_header

_VALUES: tuple[Field, ...] = ("close", "adj_close", "open", "adj_open", "volume", "split", "dividend")
_INDEX_HEADERS = ("", "index", "indexlevel0", "unnamed0")

Headers = dict[int, str]


@dataclass(frozen=True)
class Layout:
    """Places of columns.

    Attributes:
        series: the columns of each symbol's fields. The key is None if the rows or the file name the symbol.
        adjusted_by_vendor: the headers are yfinance's, whose closes allow for its split and dividend columns.
    """

    date: int
    symbol: int | None
    series: dict[str | None, dict[Field, int]]
    time: int | None = None
    adjusted_by_vendor: bool = False


def find_layout(all_headers: list[str], options: ReadOptions) -> Layout:
    """Read the layout off the headers, or raise a DataError that names the setting which would settle it."""
    headers = dict(enumerate(all_headers))
    date = _date(headers, options)
    headers = {at: name for at, name in headers.items() if at != date and plain(name) not in _INDEX_HEADERS}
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
        if all(any(_has_price(fields)) for fields in by_symbol.values()):
            return Layout(date, None, {name: _values(own, options) for name, own in by_symbol.items()}, None, by_vendor)
    if symbol is None and options.price_column is None and _is_wide(headers):
        if repeated := [name for name, count in Counter(headers.values()).items() if count > 1]:
            raise DataError(f"the symbol {repeated[0]} heads two columns. Keep one of the two.")
        return Layout(date, None, {name: {"adj_close": at} for at, name in headers.items()})
    return Layout(date, symbol, {None: _values(headers, options)}, _best(headers, "time", None), by_vendor)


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


def _values(headers: Headers, options: ReadOptions) -> dict[Field, int]:
    chosen = _named(headers, options.price_column, "price_column")
    found = {field: _best(headers, field, None if chosen is not None else _setting(field)) for field in _VALUES}
    if chosen is not None:
        found["adj_close"] = chosen
        if field_of(headers[chosen]) != "adj_close":
            found["adj_open"] = None
    if found["adj_close"] is not None:
        found["split"] = found["dividend"] = None
    elif found["close"] is None:
        raise DataError(f"no column is clearly the price among {_listed(headers)}. Set `price_column`.")
    elif unknown := [name for name in headers.values() if "adj" in plain(name) and not meaning(name)]:
        raise DataError(
            f"'{unknown[0]}' may be the adjusted close. Set `price_column` to it or to {headers[found['close']]}."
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
