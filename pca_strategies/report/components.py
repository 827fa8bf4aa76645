"""Charts of tracked components, for a backtest and for a study alike."""

from typing import Any

import numpy as np
import pandas as pd

from ..model.tracking import REPLACED_BELOW
from . import charts
from .blocks import Chart

_MOST_COMPONENTS = 10
_NAMES_AT_EACH_END = 8
_PICKABLE_ROWS = 25_000  # dates × components; beyond this the picker offers every second date, or third...
_ROWS_AT_ONCE = 2000


def component_label(name: str) -> str:
    """A component that has only a number is called `PC 2`."""
    return f"PC {name}" if name.isdigit() else name


class Components:
    """Draws tables that have a row per date and component, in step with the table `stability`."""

    def __init__(self, stability: pd.DataFrame | None, span: list[str] | None, names: list[str] | None = None) -> None:
        self._span, self._names = span, names or []
        self._replaced = None if stability is None else _wide(stability, "similarity") < REPLACED_BELOW

    def name(self, number: int) -> str:
        """`PC 2`, or a curve's own word for it."""
        return component_label(self._names[number - 1] if number <= len(self._names) else str(number))

    def lines(self, title: str, table: pd.DataFrame, column: str, unit: str, form: str, note: str = "") -> Chart:
        """A line per component, broken where the component was replaced."""
        wide = _wide(table, column)
        if self._replaced is not None:
            wide = wide.mask(self._replaced.reindex_like(wide).eq(True))
        return Chart(
            title, charts.through_time(charts.part_lines(wide.rename(columns=self.name)), unit, form, self._span), note
        )

    def similarity(self, stability: pd.DataFrame) -> Chart:
        """A heat map, with a mark wherever a component changed rank."""
        wide, ranks = _wide(stability, "similarity"), _wide(stability, "rank")
        names, dates = [self.name(int(number)) for number in wide.columns], charts.days(wide.index)
        heat: charts.Trace = {
            "type": "heatmap",
            "x": dates,
            "y": names,
            "z": charts.packed(wide.to_numpy().T),
            "ygap": 2,
        }
        heat |= {"zmin": 0.9, "zmax": 1, "colorscale": [[0, "#332288"], [1, "#f1f0f7"]], "name": "similarity"}
        heat |= {"colorbar": {"orientation": "h", "thickness": 8, "len": 0.45, "x": 1, "xanchor": "right", "y": 1}}
        rows, columns = (ranks.diff().abs() > 0).to_numpy().nonzero()
        swaps: charts.Trace = {
            "type": "scatter",
            "mode": "markers",
            "name": "changed rank",
            "x": [dates[row] for row in rows],
        }
        swaps |= {
            "y": [names[column] for column in columns],
            "marker": {"symbol": "x-thin", "size": 6, "line": {"width": 1.2}},
        }
        axis = {"type": "category", "autorange": "reversed", "showgrid": False}
        figure = charts.through_time([heat, swaps], "", "", self._span, yaxis=axis, hovermode="closest")
        return Chart(
            "Similarity to the bar before", figure, "|cosine| of each vector with its last. The darkest is 0.9 or less."
        )

    def shocks(self, shocks: pd.DataFrame) -> list[Chart]:
        """The typical shock through time, and the most affected names on any date."""
        if shocks["component"].max() > _MOST_COMPONENTS:
            shocks = shocks[shocks["component"] <= _MOST_COMPONENTS]
        values, symbols = shocks.iloc[:, 2:], list(shocks.columns[2:])
        typical, places, sizes = [], [], []
        for first in range(0, len(values), _ROWS_AT_ONCE):
            block = np.ascontiguousarray(values.iloc[first : first + _ROWS_AT_ONCE].to_numpy(np.float32))
            known = ~np.isnan(block)
            places.append(_extremes(block))
            block = np.where(known, block, np.float32(0))
            typical.append(np.abs(block).sum(axis=1) / np.maximum(known.sum(axis=1), 1))
            sizes.append(np.take_along_axis(block, places[-1], axis=1))
        sized = shocks[["date", "component"]].assign(typical=np.concatenate(typical))
        note = "A year's one-standard-deviation move of the component: its mean size across names."
        through = self.lines("Implied shocks", sized, "typical", "return", charts.PERCENT, note)
        return [through, self._picker(sized, symbols, np.concatenate(places), np.concatenate(sizes))]

    def _picker(self, rows: pd.DataFrame, symbols: list[str], places: Any, sizes: Any) -> Chart:
        dates = rows["date"].unique()[::-1][:: -(-len(rows) // _PICKABLE_ROWS)][::-1]
        kept = rows["date"].isin(dates).to_numpy()
        unit = float(np.abs(sizes).max()) / 32767 or 1.0
        by_date = {
            "dates": charts.days(dates),
            "components": [self.name(number) for number in range(1, int(rows["component"].max()) + 1)],
            "symbols": list(map(charts.label, symbols)),
            "unit": unit,
            "width": places.shape[1],
            "day": charts.packed(pd.Index(dates).get_indexer(pd.Index(rows["date"][kept])), "u2")["bdata"],
            "component": charts.packed(rows["component"][kept], "u2")["bdata"],
            "places": charts.packed(places[kept], "u2")["bdata"],
            "sizes": charts.packed(np.round(sizes[kept] / unit), "i2")["bdata"],
        }
        last = int(np.flatnonzero(rows["date"] == dates[-1])[0])
        figure = charts.bars([symbols[at] for at in places[last]], sizes[last], charts.GREY, "return", charts.PERCENT)
        some = f"The {_NAMES_AT_EACH_END} highest and lowest. " if len(symbols) > places.shape[1] else ""
        return Chart("Implied shocks by name", figure, f"{some}Pick a date and a component.", by_date=by_date)


def _wide(table: pd.DataFrame, column: str) -> pd.DataFrame:
    return table.pivot(index="date", columns="component", values=column).iloc[:, :_MOST_COMPONENTS]


def _extremes(block: Any) -> Any:
    """For each row, the places of its highest and lowest values, descending; or all places if there are few."""
    count, width = _NAMES_AT_EACH_END, block.shape[1]
    if width <= 2 * count:
        return np.broadcast_to(np.arange(width), block.shape)
    # NaN sorts last, so a symbol outside the model is at neither end.
    ends = np.hstack([block.argpartition(count, axis=1)[:, :count], (-block).argpartition(count, axis=1)[:, :count]])
    return np.take_along_axis(ends, (-np.take_along_axis(block, ends, axis=1)).argsort(axis=1), axis=1)
