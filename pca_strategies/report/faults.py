"""The part of a universe's data quality that is worth showing, on the page and in the terminal alike."""

from typing import Any

import pandas as pd


def faulty_symbols(quality: pd.DataFrame, summary: dict[str, dict[str, Any]]) -> pd.DataFrame:
    """The rows of `quality` that its `summary` mentions, worst first, with the rule that most often kept each out."""
    faults = [name for name in summary if name != "ineligible"]
    rows = quality[quality["symbol"].isin({symbol for name in faults for symbol in summary[name]})]
    rows = rows.sort_values(["suspect_ticks", "possible_splits", "gaps", "longest_stale"], ascending=False)
    why = rows.filter(like="ineligible_").rename(columns=lambda name: name.partition("_")[2].replace("_", " "))
    return rows[["symbol", *faults]].assign(mostly_left_out_for=why.idxmax(axis=1).where(why.any(axis=1)))
