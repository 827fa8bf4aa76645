"""Finds the account of a running strategy, whichever engine it is on."""

import backtrader as bt

from ..errors import StrategyError
from .account import Account
from .panel import PanelBroker


def account_of(strategy: bt.Strategy) -> Account:
    """The account that `strategy` trades."""
    if not isinstance(strategy.broker, PanelBroker):
        raise StrategyError("this runs on the panel engine only. Start it with pca_strategies.run.")
    return strategy.broker.account
