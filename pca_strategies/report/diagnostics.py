"""The parts of a backtest's report that appear when their analyzer ran."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ..results import UniverseResult
from . import charts
from .blocks import Block, Chart, Table, Text
from .components import Components
from .faults import faulty_symbols

# The tables of any other analyzer are shown in a general way, whatever they are called.
_OUR_ANALYZERS = ("pnl", "eigen_stability", "implied_shocks", "attribution", "factor_risk", "signal_quality", "scores")
_OUR_FIGURES = ("attribution", "factor_risk", "signal_quality")
_MOST_POINTS = 20_000


def _is_ours(table: str, universe: UniverseResult) -> bool:
    return universe.summary["made_by"][table] in _OUR_ANALYZERS


def factor_blocks(universe: UniverseResult, live: pd.DataFrame, shade: str, span: list[str]) -> list[Block]:
    """The factor model, on the PnL's own time axis."""
    tables = {name: table for name, table in universe.tables.items() if len(table) and _is_ours(name, universe)}
    components = Components(tables.get("eigen_stability"), span)
    blocks: list[Block] = []

    def parts(title: str, table: pd.DataFrame, unit: str, form: str, note: str) -> None:
        named = table.rename(columns=lambda name: name.replace("component_", "PC ").replace("_", " "))
        blocks.append(Chart(title, charts.through_time(charts.part_lines(named), unit, form, span), note))

    if "eigen_stability" in tables:
        stability, angles = tables["eigen_stability"], tables["factor_structure"].set_index("date").filter(like="angle")
        note = "A line breaks where its component was replaced."
        blocks += [
            components.lines("Variance explained", stability, "variance_share", "of all variance", charts.PERCENT, note)
        ]
        blocks += [components.similarity(stability)]
        described = tables["components"].loc[:, (tables["components"] != "").any()].astype(str)
        angles = angles.rename(columns=lambda name: f"{name[6:]} bar{'s' * (name != 'angle_1')} ago")
        parts(
            "Subspace drift",
            angles,
            "degrees",
            charts.NUMBER,
            "The largest angle between today's factors and earlier ones.",
        )
        blocks += [Table.of("What the components are", described, {}, "The largest loadings on the last bar.", True)]
    if "implied_shocks" in tables:
        blocks += components.shocks(tables["implied_shocks"])
        held = tables["portfolio_shocks"]
        sizes = held["shock"].abs().groupby(held["component"]).transform(lambda own: own.rolling(21, 1).mean())
        note = "What a year's one-standard-deviation move would gain or lose: the mean size over 21 bars."
        blocks += [
            components.lines("Portfolio shocks", held.assign(size=sizes), "size", "of equity", charts.PERCENT, note)
        ]
    if "attribution" in tables:
        daily = tables["attribution"].set_index("date")
        shown = pd.concat([daily.filter(like="component").iloc[:, :8], daily[["residual", "costs"]]], axis=1)
        parts("Attribution", shown.cumsum(), "sum of daily returns", charts.PERCENT, "Where the return came from.")
    if "attribution_by_sector" in tables:
        sectors = tables["attribution_by_sector"].sort_values("net", ascending=False)
        blocks.append(
            Chart("PnL by sector", charts.bars(sectors["sector"], sectors["net"], shade, "after costs", ",.0f"))
        )
    if "risk_forecast" in tables:
        risks = tables["risk_forecast"].set_index("date")[["forecast_volatility", "realised_volatility"]]
        parts("Risk, forecast and realised", risks, "annualised", charts.PERCENT, "Realised over the next 21 bars.")
    if "information_coefficient" in tables:
        blocks += _signal(tables["information_coefficient"], tables.get("quintile_returns"), shade)
    if not blocks:
        return []
    equity = charts.through_time([charts.line("equity", live.index, live["equity"], shade)], "equity", ",.0f", span)
    return [Chart("Equity, to read the rest against", equity, "Zooming one chart zooms them all."), *blocks]


def _signal(coefficients: pd.DataFrame, quintiles: pd.DataFrame | None, shade: str) -> Iterator[Block]:
    means = coefficients.groupby("lag")["ic"].mean()
    tradable = coefficients.groupby("lag")["tradable"].all()
    names = [f"t+{lag}" if can else f"t+{lag}, not tradable" for lag, can in tradable.items()]
    figure = charts.bars(names, means, [shade if can else "#c4c9cf" for can in tradable], "mean IC", charts.NUMBER)
    yield Chart("Signal quality", figure, "The rank correlation of the scores with each later bar's returns.")
    if quintiles is not None:
        returns = 1e4 * quintiles.drop(columns="date").mean()
        yield Chart(
            "Return by quintile",
            charts.bars(["lowest", 2, 3, 4, "highest"], returns, shade, "bp a bar", charts.NUMBER, "score"),
        )


def own_blocks(universe: UniverseResult) -> list[Block]:
    """Whatever other analyzers gave: dated numbers as lines, plotly figures as they are, and the rest as tables."""
    blocks: list[Block] = []
    for name, table in universe.tables.items():
        if not _is_ours(name, universe):
            numbers = table.drop(columns="date", errors="ignore").select_dtypes("number")
            dated = "date" in table and table["date"].is_unique and 0 < numbers.shape[1] == table.shape[1] - 1
            if (
                dated
                and len(table) <= _MOST_POINTS
                and (dates := pd.to_datetime(table["date"], errors="coerce")).notna().all()
            ):
                blocks.append(Chart(name, charts.through_time(charts.part_lines(numbers.set_index(dates)), "", "")))
            else:
                blocks.append(Table.of(name, table, {}))
    for name, analysis in universe.summary["analyzers"].items():
        if name not in _OUR_FIGURES:
            leaves = dict(_leaves(analysis))
            blocks += [Chart(key or name, value["plotly"]) for key, value in leaves.items() if isinstance(value, dict)]
            if plain := [(key, value) for key, value in leaves.items() if not isinstance(value, dict)]:
                blocks.append(Table.of(name, pd.DataFrame(plain, columns=["figure", "value"]), {}))
    return blocks


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and not isinstance(value.get("plotly"), dict):
        for key, item in value.items():
            yield from _leaves(item, f"{path} {key}".strip())
    else:
        yield path, value


def data_blocks(universe: UniverseResult) -> list[Block]:
    """The data's faults."""
    faults = universe.summary["quality"]
    left_out = [[why.replace("_", " "), f"{days:,}"] for why, days in faults["ineligible"].items()]
    table = faulty_symbols(universe.quality, faults)
    faulty: Block = Text("Symbols with a fault", ["None."], wide=False)
    if len(table):
        faulty = Table.of("Symbols with a fault", table, {}, "Lengths are in bars.")
    return [faulty, Table("Why symbols were left out", ["first rule failed", "symbol-days"], left_out)]
