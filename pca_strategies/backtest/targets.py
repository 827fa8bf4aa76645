"""The weights for the next trading day, and the orders that lead to them from real holdings."""

import datetime
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..config.plugins import Plugin
from ..errors import StrategyError
from ..storage.staging import staged
from ..storage.table_files import write_spreadsheet
from ..strategies.context import account_of
from .orders import orders_for
from .run import Backtest
from .verdict import setting_warnings

_LEDGER = Plugin(name="pca_strategies.analyzers.ledger:Ledger")


@dataclass(frozen=True, eq=False)
class Targets:
    """What one universe's strategy wants to hold.

    Attributes:
        data_ends: the last date of the prices. The targets are for the trading day after it.
        decided_on: the date of the decision, which is earlier if the last bar did not rebalance.
        weights: date (of the decision), symbol, weight.
        orders: symbol, held, target, order (whole shares to buy, negative to sell), price (unadjusted),
            sales first. None if no holdings were given.
        notes: what to know before trading on them.
    """

    data_ends: datetime.date
    decided_on: datetime.date
    weights: pd.DataFrame
    orders: pd.DataFrame | None
    notes: list[str]


def next_targets(backtest: Backtest, holdings: pd.DataFrame | None, equity: float | None) -> Targets:
    """Run `backtest` to its last bar, because a decision may depend on the ones before it.

    `holdings` are as `read_holdings` gives them.
    """
    strategy, prices = backtest.run_cerebro([_LEDGER]), backtest.prices
    account, facts = account_of(strategy), backtest.data_facts(strategy)
    if account.statement.ruined or account.decided_on is None:
        cause = "was ruined" if account.statement.ruined else "made no decision"
        raise StrategyError(f"the backtest {cause}, so there are no targets. Look at it with `run`.")
    data_ends, decided_on = account.bar.date, account.decided_on
    age = "and is simulated" if facts.simulated else f"{(datetime.date.today() - data_ends).days} days ago"
    notes = [*facts.warnings(), *setting_warnings(account.rules.fill, account.rules.periods_per_year, prices.frequency)]
    notes.append(f"The data ends on {data_ends}, {age}.")
    if decided_on < data_ends:
        notes.append(
            f"The last decision was on {decided_on}. The backtest has held its shares since then, and orders lead to "
            "the weights that those have today."
        )
    orders = None if holdings is None and equity is None else orders_for(account, prices, holdings, equity, notes)
    chosen = np.flatnonzero(account.target)
    table = {"date": pd.Timestamp(decided_on), "symbol": prices.symbols[chosen], "weight": account.target[chosen]}
    return Targets(data_ends, decided_on, pd.DataFrame(table), orders, notes)


def save_targets(targets: dict[str, Targets], folder: Path) -> None:
    """Write NAME/targets.csv and NAME/orders.csv in the new folder `folder`, whole or not at all."""
    with staged(folder) as stage:
        for name, own in targets.items():
            (stage / name).mkdir()
            write_spreadsheet(own.weights.assign(data_ends=own.data_ends), stage / name / "targets.csv")
            if own.orders is not None:
                write_spreadsheet(own.orders.assign(data_ends=own.data_ends), stage / name / "orders.csv")
