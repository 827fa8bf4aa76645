"""The accounting of a whole portfolio, on arrays."""

import numpy as np

from ..arrays import Floats, frozen
from ..costs.model import NO_CHARGES, Charges
from ..costs.trading import Venue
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
        self._is_idle = True
        self._costs = rules.costs
        self._delistings = Delistings(rules)

    def settle(self, quotes: Quotes, venue: Venue, fills: Fills, risk_free: float) -> Statement:
        """Book a new bar, on which cash returns `risk_free`: the costs of holding, `fills`, and delistings."""
        before = self.statement
        self._is_idle = self._is_idle and not (len(fills.columns) or risk_free)
        if before.ruined or self._is_idle:
            self.statement = Statement(before.shares, before.cash, before.equity)
            return self.statement
        holding_costs = self._costs.of_holdings(before.carried_into(quotes, venue.symbols))
        interest = before.cash * risk_free
        cash, held, trading_costs = self._fill(venue, fills, before.cash + interest - holding_costs.total)
        close_outs = self._delistings.check(held, quotes)
        cash += apply_close_outs(close_outs, held)
        return self._close(
            quotes, Statement(held, cash, 0.0, fills, trading_costs, holding_costs, close_outs, interest)
        )

    def trade_at_close(self, quotes: Quotes, venue: Venue, fills: Fills) -> Statement:
        """Add `fills` to the bar that has just been settled without any."""
        if self.statement.ruined:
            return self.statement
        self._is_idle = False
        cash, held, trading_costs = self._fill(venue, fills, self.statement.cash)
        return self._close(
            quotes, self.statement._replace(shares=held, cash=cash, fills=fills, trading_costs=trading_costs)
        )

    def _fill(self, venue: Venue, fills: Fills, cash: float) -> tuple[float, Floats, Charges]:
        """The cash and the shares after `fills`, and what they cost."""
        costs = self._costs.of_trades(fills.as_trades(venue)) if self._costs.trading else NO_CHARGES
        held = self.statement.shares + fills.net_shares(len(venue.symbols))
        return cash - costs.total - float(fills.shares.dot(fills.prices)), held, costs

    def _close(self, quotes: Quotes, draft: Statement) -> Statement:
        """Give `draft` its equity at today's marks, and end an account that is ruined."""
        held = frozen(draft.shares)
        equity = draft.cash + float(held.dot(quotes.mark))
        self.statement = draft._replace(equity=equity)
        if equity <= 0:
            close_outs = [*draft.close_outs, *liquidation(held, quotes)]
            self.statement = self.statement._replace(
                shares=frozen(np.zeros(len(held))), cash=equity, close_outs=close_outs
            )
        return self.statement
