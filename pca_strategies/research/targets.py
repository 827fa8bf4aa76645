"""The weights for the next trading day, and the orders that lead to them from real holdings."""

import datetime
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..data.files.lists import symbol_key
from ..data.prices import Prices
from ..engine.attach import account_of
from ..engine.tape import Quotes
from ..errors import DataError, StrategyError
from .backtest import Backtest
from .staging import staged
from .table_files import write_spreadsheet

_CASH = ("CASH", "$CASH")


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


def next_targets(backtest: Backtest, holdings: "pd.Series[float] | None", equity: float | None) -> Targets:
    """Run `backtest` to its last bar, because a decision may depend on the ones before it."""
    account, prices = account_of(backtest.play([])), backtest.prices
    if account.statement.ruined or account.decided_on is None:
        cause = "was ruined" if account.statement.ruined else "made no decision"
        raise StrategyError(f"the backtest {cause}, so there are no targets. Look at it with `run`.")
    data_ends, decided_on = account.bar.date, account.decided_on
    weights = pd.Series(account.target, prices.symbols)
    notes = [f"The data ends on {data_ends}, {(datetime.date.today() - data_ends).days} days ago."]
    if backtest.plan.config.universes[backtest.universe].source == "simulated":
        notes = [f"The data ends on {data_ends}, and is simulated."]
    if decided_on < data_ends:
        notes.append(f"The last decision was on {decided_on}. The backtest has held its shares since then.")

    orders = None
    if holdings is not None or equity is not None:
        last = _quoted_prices(prices, account.quotes)
        shares = pd.Series(dtype=float) if holdings is None else holdings
        held, cash = _match(shares, last.dropna().index, notes, needs_cash=equity is None)
        if equity is None:
            equity = backtest.execution.cash if cash is None else cash + float((held * last).sum())
            source = (
                "execution.cash: add a CASH row to the holdings, or give --equity"
                if cash is None
                else "cash and holdings"
            )
            notes.append(f"Orders are sized for an equity of {equity:,.2f}, which is {source}.")
        if not 0 < equity < np.inf:
            raise DataError(f"the equity is {equity:,.2f}, and must be above zero. Check the holdings and --equity.")
        orders = _orders(weights, held.reindex(weights.index, fill_value=0), last, equity)
        untradable = orders["symbol"].isin(prices.symbols[~account.quotes.priced])
        if untradable.any():
            notes.append(
                f"No order, for want of a sound price on the last bar: {', '.join(orders['symbol'][untradable])}."
            )
        orders = orders[~untradable].reset_index(drop=True)
    chosen = weights[weights != 0]
    table = pd.DataFrame({"date": pd.Timestamp(decided_on), "symbol": chosen.index, "weight": chosen.to_numpy()})
    return Targets(data_ends, decided_on, table, orders, notes)


def _quoted_prices(prices: Prices, quotes: Quotes) -> "pd.Series[float]":
    """Each symbol's unadjusted close on the last bar whose price was not suspect."""
    quoted = prices.quoted_closes
    rows = np.maximum(len(quoted) - 1 - quotes.bars_unpriced, 0)
    return pd.Series(quoted[rows, np.arange(len(rows))], prices.symbols)


def _match(
    holdings: "pd.Series[float]", symbols: "pd.Index[str]", notes: list[str], needs_cash: bool
) -> tuple["pd.Series[float]", float | None]:
    """The holdings under the universe's own spellings, and the cash if they state it."""
    spellings = {symbol_key(symbol): symbol for symbol in symbols} | {symbol: symbol for symbol in symbols}
    if needs_cash and "CASH" in spellings and "CASH" in holdings.index and "$CASH" not in holdings.index:
        raise DataError("CASH is a symbol in this universe. Write the cash balance as $CASH, or give --equity.")
    held, cash, foreign = pd.Series(0.0, symbols), None, []
    for name, shares in zip(map(str, holdings.index), holdings, strict=True):
        if name.upper() in _CASH and name not in spellings:  # CASH is also a ticker
            cash = (cash or 0) + shares
        elif symbol := spellings.get(name) or spellings.get(symbol_key(name)):
            held[symbol] += shares
        else:
            foreign.append(name)
    if foreign:
        notes.append(f"Not in the universe, so left alone and not counted in the equity: {', '.join(foreign)}.")
    return held, cash


def _orders(
    weights: "pd.Series[float]", held: "pd.Series[float]", price: "pd.Series[float]", equity: float
) -> pd.DataFrame:
    """Targets are rounded towards zero, so that they never cost more than their weight."""
    if (unpriced := price.index[price.isna() & (weights != 0)]).size:
        raise DataError(f"{unpriced[0]} has no unadjusted close to size an order by. Add its close.")
    target = np.trunc((weights * equity / price).fillna(0).round(9)).astype(int)
    table = pd.DataFrame({"held": held, "target": target, "order": np.trunc(target - held).astype(int), "price": price})
    table = table[table["order"] != 0].sort_values("order", key=np.sign, kind="stable")
    return table.rename_axis("symbol").reset_index()


def save_targets(targets: dict[str, Targets], folder: Path) -> None:
    """Write NAME/targets.csv and NAME/orders.csv in the new folder `folder`, whole or not at all."""
    with staged(folder) as stage:
        for name, own in targets.items():
            (stage / name).mkdir()
            write_spreadsheet(own.weights.assign(data_ends=own.data_ends), stage / name / "targets.csv")
            if own.orders is not None:
                write_spreadsheet(own.orders.assign(data_ends=own.data_ends), stage / name / "orders.csv")
