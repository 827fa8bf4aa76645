"""Recognises a yield curve, and names its components."""

import re

import numpy as np
import pandas as pd

_MATURITY = re.compile(r"(?i)(?:DGS(?P<years>\d+)|(?:DGS)?(?P<count>[\d.]+) ?(?P<unit>w|m|y)(?:o|r|k|onth|ear|eek)?s?)")
_YEARS = {"w": 1 / 52, "m": 1 / 12, "y": 1}
_SHAPES = ("shift", "twist", "butterfly")  # by the number of changes of sign


def maturities(names: list[str]) -> list[float] | None:
    """In years, if there are three or more names and each is a maturity such as DGS10, DGS3MO, 6 Mo or 30Y."""
    found = [match for name in names if (match := _MATURITY.fullmatch(name))]
    if len(found) < max(len(names), 3):
        return None
    return [float(match["years"] or float(match["count"]) * _YEARS[match["unit"].lower()]) for match in found]


def component_names(vectors: pd.DataFrame, is_curve: bool) -> list[str]:
    """A name for each column of `vectors`, whose rows are in order of maturity. Each shape is named once."""
    names: list[str] = []
    for number, loadings in vectors.items():
        flips = int(np.count_nonzero(np.diff(np.sign(loadings[loadings != 0]))))
        unnamed = is_curve and flips < len(_SHAPES) and _SHAPES[flips] not in names
        names.append(_SHAPES[flips] if unnamed else str(number))
    return names
