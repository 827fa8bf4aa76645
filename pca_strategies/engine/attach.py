"""Opens the account of a running strategy, whichever engine it is on."""

import backtrader as bt

from .account import Account
from .feeds.broker import FeedsBroker
from .feeds.external import ExternalAccount
from .panel.broker import PanelBroker


def open_account(strategy: bt.Strategy) -> Account:
    """Our broker's, or else a view of the user's own feeds and broker. Call it once for each run."""
    if isinstance(strategy.broker, PanelBroker):
        return strategy.broker.account
    if isinstance(strategy.broker, FeedsBroker):
        return strategy.broker.open_account(strategy)
    return ExternalAccount(strategy)
