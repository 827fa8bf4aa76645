"""What a person at a terminal sees. Users' text is never read as markup."""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..research.parallel import Progress
from ..research.results import RunResult

_REDRAW_SECONDS = 0.1
_UNIVERSES_PER_TABLE = 3

# Under each heading: a label, a key of the summary, and its format.
_SECTIONS = {
    "": (
        ("Symbols", "symbols", "{:,}"),
        ("First decision", "first_decision", "{}"),
        ("Last bar", "last_date", "{}"),
        ("Starting equity", "starting_equity", "{:,.0f}"),
    ),
    "Before costs": (
        ("Final equity", "final_equity_before_costs", "{:,.0f}"),
        ("Return a year", "cagr_before_costs", "{:+.1%}"),
        ("Sharpe ratio", "sharpe_before_costs", "{:.2f}"),
        ("t-statistic", "sharpe_t_stat_before_costs", "{:.2f}"),
        ("Unit PnL a year", "unit_pnl_annual", "{:+.3f}"),
    ),
    "After costs": (
        ("Final equity", "final_equity", "{:,.0f}"),
        ("Return a year", "cagr", "{:+.1%}"),
        ("Sharpe ratio", "sharpe", "{:.2f}"),
        ("t-statistic", "sharpe_t_stat", "{:.2f}"),
        ("Worst drawdown", "max_drawdown", "{:.1%}"),
    ),
    "Costs": (
        ("Paid", "costs", "{:,.0f}"),
        ("Turnover a bar", "turnover", "{:.0%}"),
        ("Break-even, bp", "break_even_bps", "{:.2f}"),
    ),
}


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """A bar on standard error, if that is a terminal. It has no thread, so that workers can be forked."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    import rich.progress

    with rich.progress.Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task, drawn = bar.add_task(title, total=None), 0.0

        def update(done: int, total: int) -> None:
            nonlocal drawn
            if time.monotonic() - drawn > _REDRAW_SECONDS:
                bar.update(task, completed=done, total=total, refresh=True)
                drawn = time.monotonic()

        yield update


def print_result(result: RunResult) -> None:
    """The universes side by side, what to make of them, and where the run is saved."""
    console = Console(markup=False, highlight=False, emoji=False)
    summaries = list(result.summary["universes"].items())
    console.print(result.config["name"], style="bold")
    for first in range(0, len(summaries), _UNIVERSES_PER_TABLE):
        console.print(_table(dict(summaries[first : first + _UNIVERSES_PER_TABLE])))

    concerned = defaultdict(list)
    for name, summary in summaries:
        console.print(f"{name}: {summary['verdict']}")
        for warning in summary["warnings"]:
            concerned[warning].append(name)
    for warning, names in concerned.items():
        console.print(warning if len(names) == len(summaries) else f"{', '.join(names)}: {warning}", style="yellow")
    console.print(f"\nSaved in {result.folder}", soft_wrap=True)


def _table(summaries: dict[str, dict[str, Any]]) -> Table:
    table = Table("", box=box.SIMPLE_HEAD, pad_edge=False)
    for name, summary in summaries.items():
        label = f"{name}\n(simulated)" if summary["simulated"] and "simulated" not in name else name
        table.add_column(Text(label), justify="right", overflow="fold")
    for heading, rows in _SECTIONS.items():
        if heading:
            table.add_row(Text(heading, style="bold"))
        for label, key, form in rows:
            cells = ("n/a" if summary[key] is None else form.format(summary[key]) for summary in summaries.values())
            table.add_row(f"  {label}" if heading else label, *cells)
    return table
