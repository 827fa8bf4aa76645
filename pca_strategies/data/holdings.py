"""A file of what the user holds."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ..arrays import Floats
from ..errors import DataError
from .files.lists import SYMBOL_HEADERS, read_columns
from .files.numbers import read_numbers

_COLUMNS = {"symbol": SYMBOL_HEADERS, "shares": "shares quantity qty position units"}
_OPTIONAL = {"side": "side longshort direction ls", "price": "price lastprice currentprice marketprice closeprice"}
_TOTAL = ("TOTAL", "TOTALS")


def read_holdings(path: Path) -> pd.DataFrame:
    """By symbol: `shares`, negative when short or when a `side` column says so, and the `price` or NaN.

    Lots of one symbol are added up.
    """
    table = read_columns(path, _COLUMNS, optional=_OPTIONAL)
    table["short"] = "side" in table and table["side"].str.lower().str.startswith(("s", "-"))
    if (nameless := table["shares"][(table["symbol"] == "") & (table["shares"] != "")]).size:
        raise DataError(f"{path}: the row with {nameless.iloc[0]} shares has no symbol. Add it, or delete the row.")
    table = table[(table["symbol"] != "") & ~table["symbol"].str.upper().isin(_TOTAL)]
    shares = _numbers(table["shares"], path)
    if (blank := table["symbol"][~np.isfinite(shares)]).size:
        raise DataError(f"{path}: {blank.iloc[0]} has no number of shares. Add it; for cash, put the amount there.")
    lots = pd.DataFrame({"shares": np.where(table["short"], -np.abs(shares), shares), "price": np.nan})
    if "price" in table:
        with suppress(DataError):  # a price is seldom needed, and is asked for by name when it is
            lots["price"] = _numbers(table["price"], path)
    by_symbol = lots.groupby(table["symbol"].to_numpy())
    agreed = by_symbol["price"].nunique() == 1  # lots with prices of their own show what they were bought at
    return pd.DataFrame({"shares": by_symbol["shares"].sum(), "price": by_symbol["price"].first().where(agreed)})


def _numbers(cells: "pd.Series[str]", path: Path) -> Floats:
    try:
        return read_numbers([pa.chunked_array([list(cells)], pa.string())], None, False)[0]
    except DataError as error:
        problem = str(error).partition(". ")[0]
        raise DataError(f"{path}: {problem}. Write plain numbers, such as 1200 or -35.5.") from None
