"""A file of what the user holds."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ..arrays import Floats, Indices, Names
from ..errors import DataError
from .files.lists import SYMBOL_HEADERS, by_number, find_columns, read_columns, read_lines, symbol_key
from .files.numbers import read_numbers

FOREIGN, CASH = -1, -2
"""The places of a holding that is not in the universe, and of the cash balance."""

_SHARES = "shares quantity qty position units"
_WEIGHTS = "weight weights weighting weightpct weightpercent allocation ofportfolio ofaccount ofnetassets percent pct"
_OPTIONAL = {"side": "side longshort direction ls", "price": "price lastprice currentprice marketprice closeprice"}
_TOTAL = ("TOTAL", "TOTALS")
_CASH_NAMES = re.compile(r"\$?cash( .*)?|.* cash|USD|EUR|GBP|CHF|JPY|CAD|AUD", re.IGNORECASE)
LARGEST_GROSS = 10  # weights that sum to more are not fractions


def read_holdings(path: Path) -> pd.DataFrame:
    """By symbol: `shares`, negative when short or when a `side` column says so, and the `price` or NaN.

    Lots of one symbol are added up.
    """
    table = _rows(path, "shares", _SHARES, _OPTIONAL)
    lots = pd.DataFrame({"shares": _signed(table, "shares", path), "price": np.nan})
    if "price" in table:
        with suppress(DataError):  # a price is seldom needed, and is asked for by name when it is
            lots["price"] = _numbers(table["price"], path)
    by_symbol = lots.groupby(table["symbol"].to_numpy())
    agreed = by_symbol["price"].nunique() == 1  # lots with prices of their own show what they were bought at
    return pd.DataFrame({"shares": by_symbol["shares"].sum(), "price": by_symbol["price"].first().where(agreed)})


def has_weights(path: Path) -> bool:
    """Whether the file has weights and no shares."""
    lines = read_lines(path)
    try:
        for headers in (_SHARES, _WEIGHTS):
            if find_columns(lines, {"symbol": SYMBOL_HEADERS, "size": headers}) is not None:
                return headers == _WEIGHTS
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    raise DataError(f"{path} needs a header with the columns symbol and shares, or weight. Add one.")


def read_weights(path: Path) -> "pd.Series[float]":
    """By symbol, as fractions. They are in percent if a cell or the header says so, or if they sum to 100."""
    table = _rows(path, "weight", _WEIGHTS, {"side": _OPTIONAL["side"], "date": "date"})
    if "date" in table and (dates := table["date"][table["date"] != ""].nunique()) > 1:
        raise DataError(f"{path} has the weights of {dates} dates. Keep those of one.")
    marked = table["weight"].str.contains("%").to_numpy(bool)
    weights = _signed(table.assign(weight=table["weight"].str.replace("%", "")), "weight", path)
    gross, in_header = np.abs(weights).sum(), re.search("%|pct|percent", table.attrs["weight"], re.IGNORECASE)
    if marked.any() and weights[~marked].any():
        raise DataError(f"{path}: only some weights have a % sign. Give it to all of them, or to none.")
    # A spreadsheet stores 5% as 0.05 under any header, so a whole book of at most 10% is far less likely.
    if marked.any() or (gross > LARGEST_GROSS and (in_header or min(abs(gross - 100), abs(weights.sum() - 100)) < 2)):
        weights = weights / 100
    elif gross > LARGEST_GROSS or (in_header and abs(gross - 1) > 0.02):
        raise DataError(
            f"{path}: the weights' sizes sum to {gross:g}. If they are percentages, add % to each. "
            "If they are fractions, head them just `weight`."
        )
    return pd.Series(weights).groupby(table["symbol"].to_numpy()).sum()


def places_of(names: Iterable[object], symbols: Names, needs_cash: bool) -> Indices:
    """Each holding's column among `symbols`, or `FOREIGN` or `CASH`."""
    columns = {symbol_key(x): at for at, x in enumerate(symbols)} | {x: at for at, x in enumerate(symbols)}
    numbered, texts, places = by_number(symbols), list(map(str, names)), []
    if needs_cash and "CASH" in columns and "CASH" in texts and "$CASH" not in texts:
        raise DataError("CASH is a symbol in this universe. Write the cash balance as $CASH, or give --equity.")
    for name in texts:
        if name.isdecimal() and name not in columns:  # a spreadsheet turns 0700 into 700
            name = numbered.get(int(name), name)
        is_cash = bool(_CASH_NAMES.fullmatch(name)) and name not in columns  # CASH is also a ticker
        places.append(CASH if is_cash else columns.get(name, columns.get(symbol_key(name), FOREIGN)))
    return np.array(places, dtype=np.intp)


def _rows(path: Path, size: str, headers: str, optional: dict[str, str]) -> pd.DataFrame:
    """The text of the rows that are holdings, whose amounts are in the column `size`."""
    table = read_columns(path, {"symbol": SYMBOL_HEADERS, size: headers}, optional)
    if (nameless := table[size][(table["symbol"] == "") & (table[size] != "")]).size:
        raise DataError(f"{path}: the row with {nameless.iloc[0]} {size} has no symbol. Add it, or delete the row.")
    return table[(table["symbol"] != "") & ~table["symbol"].str.upper().isin(_TOTAL)]


def _signed(table: pd.DataFrame, size: str, path: Path) -> Floats:
    sizes = _numbers(table[size], path)
    if (blank := table["symbol"][~np.isfinite(sizes)]).size:
        what = "number of shares. Add it; for cash, put the amount there." if size == "shares" else "weight. Add it."
        raise DataError(f"{path}: {blank.iloc[0]} has no {what}")
    short = "side" in table and table["side"].str.lower().str.startswith(("s", "-"))
    return np.where(short, -np.abs(sizes), sizes)


def _numbers(cells: "pd.Series[str]", path: Path) -> Floats:
    cells = cells.str.replace(r"^\((.*)\)$|^\u2212(.*)", r"-\1\2", regex=True)  # as accountants write a negative
    try:
        return read_numbers([pa.chunked_array([list(cells)], pa.string())], None, False)[0]
    except DataError as error:
        problem = str(error).partition(". ")[0]
        raise DataError(f"{path}: {problem}. Write plain numbers, such as 1200 or -35.5.") from None
