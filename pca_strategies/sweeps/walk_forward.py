"""What someone would have earned who chose among the trials on the past alone, and paid to change their mind."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Mask
from ..config.grid import WalkForwardSettings
from ..research.statistics import sharpes


class Handover(NamedTuple):
    """One trial on a bar at whose close it may be left or joined.

    Attributes:
        before, after: (symbols,) its positions before and after its own trades at that close.
        paid: what those trades cost. Like the positions, it is a fraction of the previous equity.
        trading_cost: what it pays to trade, as a fraction of the value traded.
    """

    before: Floats
    after: Floats
    paid: float
    trading_cost: float


class Choice(NamedTuple):
    """At the close of `bar` the trial in `column` becomes the one held. It had been chosen a bar earlier."""

    bar: int
    column: int
    past_sharpe: float
    switch_cost: float


class Walk(NamedTuple):
    """`returns` and the `columns` held at each close run from the bar of the first choice to the last bar."""

    returns: Floats
    columns: Indices
    choices: list[Choice]


def walk_forward(
    returns: Floats,
    switches: Sequence[int],
    settings: WalkForwardSettings,
    handover: Callable[[int, int], Handover],
    gone: Mask,
) -> Walk | None:
    """Follow the best trial so far. None if no bar in `switches` has enough bars before it and one after it.

    A choice uses the returns up to the close before a switch, so that it is traded a bar after it is made, like
    any other decision. The old trial's own trades at that close are replaced by a trade to the new trial's book.

    Args:
        returns: (bars, trials), with -1 for ruin.
        switches: rows of `returns`, ascending.
        handover: gives that of a column on a row.
        gone: (trials,) those that were ruined before the first row.
    """
    bars = [bar for bar in switches if settings.train <= bar < len(returns) - 1]
    if not bars:
        return None
    ruin = returns <= -1
    ruined_on = np.where(ruin.any(axis=0), ruin.argmax(axis=0), len(returns))
    earned, columns = np.zeros(len(returns)), np.zeros(len(returns), dtype=np.intp)
    choices: list[Choice] = []
    for bar in bars:
        past = returns[bar - settings.train if settings.window == "rolling" else 0 : bar]
        merits = np.where(gone | (ruined_on < bar), -np.inf, np.nan_to_num(sharpes(past, 1)))
        column, held, cost = int(merits.argmax()), choices[-1].column if choices else None, 0.0
        if (earned[: bar + 1] <= -1).any():
            break
        if column != held:
            joined = handover(column, bar)
            left = Handover(joined.after * 0, joined.after * 0, 0.0, 0.0) if held is None else handover(held, bar)
            cost = joined.trading_cost * float(np.abs(joined.after - left.before).sum())
            earned[bar] += left.paid - cost
        earned[bar + 1 :], columns[bar:] = returns[bar + 1 :, column], column
        choices.append(Choice(bar, column, float(merits[column]), cost))
    return Walk(earned[bars[0] :], columns[bars[0] :], choices)
