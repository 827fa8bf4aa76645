"""The accounting of a whole portfolio, on arrays."""

import numpy as np

from ..arrays import frozen
from ..config.settings import ExecutionSettings
from .close_outs import Delistings, apply_close_outs, liquidation
from .costs import Costs
from .statement import Fills, Statement
from .tape import Quotes


class Book:
    """Cash and fractional shares. Cash earns and pays nothing.

    Attributes:
        statement: as of the last bar that was settled.
    """

    def __init__(self, symbols: int, execution: ExecutionSettings) -> None:
        self.statement = Statement(frozen(np.zeros(symbols)), execution.cash, execution.cash)
        self._has_traded = False
        self._costs = Costs.of(execution)
        self._delistings = Delistings(execution)

    def settle(self, quotes: Quotes, fills: Fills) -> Statement:
        """Book one bar: the borrow fee, `fills` and their costs, delistings, and the day's closes."""
        before = self.statement
        self._has_traded = self._has_traded or len(fills.columns) > 0
        if before.ruined or not self._has_traded:
            self.statement = Statement(before.shares, before.cash, before.equity)
            return self.statement

        borrow_fee = self._costs.borrow_fee(before.shares, quotes)
        traded = fills.value()
        commission, slippage = traded * self._costs.commission, traded * self._costs.slippage
        cash = before.cash - borrow_fee - commission - slippage - float(fills.shares.dot(fills.prices))
        held = before.shares + fills.net_shares(len(before.shares))

        if close_outs := self._delistings.check(held, quotes):
            cash += apply_close_outs(close_outs, held)
        equity = cash + float(held.dot(quotes.mark))
        if equity <= 0:
            close_outs += liquidation(held, quotes)
            cash, held = equity, np.zeros(len(held))
        self.statement = Statement(
            frozen(held), cash, equity, fills, traded, commission, slippage, borrow_fee, close_outs
        )
        return self.statement
