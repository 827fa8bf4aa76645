"""Checks what a user's `score` or `weights` returned."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats, Names
from ..errors import StrategyError
from .window import Window

_FLOAT = np.dtype(float)


def ask(method: Callable[[Window], Any], window: Window, universe: Names, if_absent: float) -> Floats:
    """Call `method`, and give its answer as (eligible,) floats, which may be its own array.

    A Series or a dict is matched to `window.symbols` by its labels, with `if_absent` for those it lacks.
    Labels of the `universe` that are not eligible today are ignored.
    """
    try:
        answer = method(window)
    except Exception as error:
        error.add_note(f"on the bar of {window.date}")
        raise
    if type(answer) is np.ndarray and answer.dtype == _FLOAT and answer.shape == window.columns.shape:
        return answer
    if isinstance(answer, Mapping):
        answer = pd.Series(dict(answer), dtype=object)
    if isinstance(answer, pd.Series) and not (len(answer) and pd.api.types.is_integer_dtype(answer.index)):
        if answer.index.has_duplicates or (len(answer) and not answer.index.isin(universe).any()):
            raise wrong_answer(method, window, "labels that are repeated or are not symbols")
        if if_absent == 0 and (unknown := answer.index[~answer.index.isin(universe) & (answer != 0)]).size:
            raise wrong_answer(method, window, f"a weight for {unknown[0]!r}, which is not in the universe")
        answer = answer.reindex(window.symbols, fill_value=if_absent)
    elif isinstance(answer, pd.Series):
        answer = answer.sort_index()
    try:
        values = np.ma.filled(answer.astype(float), np.nan) if np.ma.isMaskedArray(answer) else np.array(answer, float)
    except (TypeError, ValueError):
        raise wrong_answer(method, window, f"a {type(answer).__name__} that is not all numbers") from None
    if values.shape != (len(window),):
        raise wrong_answer(method, window, "None" if answer is None else f"shape {values.shape}")
    return values


def wrong_answer(method: Callable[[Window], Any], window: Window, what: str) -> StrategyError:
    """The error for `method` having returned `what`."""
    code = getattr(method, "__code__", None)
    place = f"{code.co_filename}, line {code.co_firstlineno}, " if code else ""
    return StrategyError(
        f"{place}on the bar of {window.date}: {method.__qualname__} returned {what}. "
        f"It must return one number for each of window.symbols: shape ({len(window)},)."
    )
