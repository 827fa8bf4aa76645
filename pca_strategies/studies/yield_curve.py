"""Recognises a yield curve, and names its components."""

import re

import numpy as np
import pandas as pd

from ..arrays import Floats
from .steps import Rolling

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
    """A name for each column of `vectors`: largest first, with rows in order of maturity."""
    return _names(vectors.to_numpy().T, list(vectors.columns)) if is_curve else list(map(str, vectors.columns))


def names_by_date(rolling: Rolling) -> list[str]:
    """A name for each row of its tables. A tracked component drifts into other shapes, so each date is named afresh."""
    vectors, numbers = rolling.matched.to_numpy(), rolling.matched.index.get_level_values("component").to_numpy()
    ranks, names = rolling.stability["rank"].to_numpy(), np.empty(len(vectors), dtype=object)
    for rows in rolling.matched.groupby(level="date").indices.values():
        largest_first = np.asarray(rows)[ranks[rows].argsort()]
        names[largest_first] = _names(vectors[largest_first], numbers[largest_first].tolist())
    return list(names)


def _names(vectors: Floats, numbers: list[object]) -> list[str]:
    """Each shape goes to the first of `vectors` (components, maturities) that has it. The rest keep their `numbers`."""
    names: list[str] = []
    for number, loadings in zip(numbers, vectors, strict=True):
        flips = int(np.count_nonzero(np.diff(np.sign(loadings[loadings != 0]))))
        names.append(_SHAPES[flips] if flips < len(_SHAPES) and _SHAPES[flips] not in names else str(number))
    return names
