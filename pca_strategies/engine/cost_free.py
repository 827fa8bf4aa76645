"""What an account would be worth had it paid no costs."""

import numpy as np

from .account import Account
from .book import Book
from .statement import Fills


class CostFreeTwin:
    """A second book that makes the same trades, sized by its own equity, and pays nothing.

    For a strategy that trades to weights this is exactly the run with all costs at zero. Adding the costs
    back to the returns is not: an order is sized before the costs of its own day are paid.
    """

    def __init__(self, account: Account) -> None:
        self._account = account
        rules = account.execution.without_costs().model_copy(update={"cash": account.statement.equity})
        self._book = Book(len(account.symbols), rules)
        self._scale = 1.0  # our equity over the account's, when its open orders were sized

    def follow(self) -> float:
        """Mirror the account's latest bar, and return our equity. It stops when the account is ruined."""
        account, ours = self._account, self._book.statement
        if account.previous.ruined:
            return ours.equity
        columns, shares, prices = account.statement.fills
        # A symbol's trades also bring our position into proportion with the account's, each doing its share.
        drift = (account.previous.shares * self._scale - ours.shares)[columns]
        if account.fills_in_parts:
            drift /= np.bincount(columns)[columns]
        ours = self._book.settle(account.quotes, Fills(columns, shares * self._scale + drift, prices))

        if account.decided_on in (None, account.bar.date) and not account.statement.ruined:
            self._scale = ours.equity / account.statement.equity
        return ours.equity
