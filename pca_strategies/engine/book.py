"""The accounting of a whole portfolio, on arrays."""

import numpy as np

from ..arrays import frozen
from ..costs.model import Charges
from .close_outs import Delistings, apply_close_outs, liquidation
from .quotes import Quotes
from .rules import Rules
from .statement import Fills, Statement


class Book:
    """Cash and fractional shares.

    Attributes:
        statement: as of the last bar that was settled.
    """

    def __init__(self, symbols: int, rules: Rules) -> None:
        self.statement = Statement(frozen(np.zeros(symbols)), rules.cash, rules.cash)
        self._has_traded = False
        self._costs = rules.costs
        self._delistings = Delistings(rules)

    def settle(self, quotes: Quotes, fills: Fills) -> Statement:
        """Book a new bar: the costs of holding, `fills` and their costs, delistings, and the day's closes."""
        before = self.statement
        if before.ruined or not (self._has_traded or len(fills.columns)):
            self.statement = Statement(before.shares, before.cash, before.equity)
            return self.statement
        holding_costs = self._costs.of_holdings(before.carried_into(quotes))
        return self._close(quotes, fills, before.cash - holding_costs.total, holding_costs, is_new_bar=True)

    def trade_at_close(self, quotes: Quotes, fills: Fills) -> Statement:
        """Add `fills` to the bar that has just been settled without any."""
        if self.statement.ruined:
            return self.statement
        return self._close(quotes, fills, self.statement.cash, self.statement.holding_costs, is_new_bar=False)

    def _close(self, quotes: Quotes, fills: Fills, cash: float, holding_costs: Charges, is_new_bar: bool) -> Statement:
        self._has_traded = True
        trading_costs = self._costs.of_trades(fills.as_trades(quotes.date))
        cash -= trading_costs.total + float(fills.shares.dot(fills.prices))
        held = self.statement.shares + fills.net_shares(len(quotes.mark))
        if is_new_bar:
            close_outs = self._delistings.check(held, quotes)
            cash += apply_close_outs(close_outs, held)
        else:
            close_outs = list(self.statement.close_outs)
        equity = cash + float(held.dot(quotes.mark))
        if equity <= 0:
            close_outs += liquidation(held, quotes)
            cash, held = equity, np.zeros(len(held))
        self.statement = Statement(frozen(held), cash, equity, fills, trading_costs, holding_costs, close_outs)
        return self.statement
