"""A file of what the user holds."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import DataError
from .files.lists import SYMBOL_HEADERS, read_columns
from .files.numbers import read_numbers

_COLUMNS = {"symbol": SYMBOL_HEADERS, "shares": "shares quantity qty position units"}
_SIDE = {"side": "side longshort direction ls"}
_TOTAL = ("TOTAL", "TOTALS")


def read_holdings(path: Path) -> "pd.Series[float]":
    """Shares by symbol, negative when short or when a `side` column says so. Lots of one symbol are added up."""
    table = read_columns(path, _COLUMNS, optional=_SIDE)
    table["short"] = "side" in table and table["side"].str.lower().str.startswith(("s", "-"))
    if (nameless := table["shares"][(table["symbol"] == "") & (table["shares"] != "")]).size:
        raise DataError(f"{path}: the row with {nameless.iloc[0]} shares has no symbol. Add it, or delete the row.")
    table = table[(table["symbol"] != "") & ~table["symbol"].str.upper().isin(_TOTAL)]
    try:
        (shares,) = read_numbers([pa.chunked_array([list(table["shares"])], pa.string())], None, False)
    except DataError as error:
        raise DataError(
            f"{path}: {str(error).partition('. ')[0]}. Write plain numbers, such as 1200 or -35.5."
        ) from None
    if (blank := table["symbol"][~np.isfinite(shares)]).size:
        raise DataError(f"{path}: {blank.iloc[0]} has no number of shares. Add it; for cash, put the amount there.")
    return pd.Series(np.where(table["short"], -np.abs(shares), shares)).groupby(table["symbol"].to_numpy()).sum()
