"""Finds the account of a running strategy, whichever engine it is on."""

import backtrader as bt

from .account import Account
from .feeds import FeedsBroker
from .guest import GuestAccount
from .panel import PanelBroker


def account_of(strategy: bt.Strategy) -> Account:
    """The account that `strategy` trades: our broker's, or else a view of the user's own feeds and broker."""
    if isinstance(strategy.broker, PanelBroker):
        return strategy.broker.account
    if "_pca_account" not in vars(strategy):
        hosted = isinstance(strategy.broker, FeedsBroker)
        strategy._pca_account = strategy.broker.open_account(strategy) if hosted else GuestAccount(strategy)
    account: Account = strategy._pca_account
    return account
