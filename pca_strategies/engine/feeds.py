"""The feeds engine: one feed per symbol, real orders, and Backtrader's own broker with the rules it lacks."""

import datetime
from typing import Any

import backtrader as bt
import numpy as np

from ..config.settings import ExecutionSettings
from ..data.prices import Bar, Prices
from .close_outs import Delistings, liquidation
from .costs import Costs
from .events import Event
from .orders import AT_MARKET, OrderAccount
from .symbol_feed import symbol_feeds


class FeedsAccount(OrderAccount):
    """The account of a `FeedsBroker`, which tells it when a bar begins.

    Attributes:
        borrow_fee, close_outs: today's, as the broker books them.
    """

    def __init__(
        self, strategy: bt.Strategy, feeds: list[Any], prices: Prices, execution: ExecutionSettings, max_move: float
    ) -> None:
        super().__init__(strategy, feeds, prices, execution, max_move)
        self.borrow_fee = 0.0
        self.close_outs: list[Event] = []
        self._drawn_up = 0
        self._slippage_share = execution.slippage_bps / (execution.commission_bps + execution.slippage_bps or 1)

    def begin(self, bar: Bar) -> set[int]:
        """Take in `bar`, and return the ids of the feeds that cannot be traded on it."""
        self._deliver(bar)
        prices = self._fill_prices() if self._sent else self.quotes.close
        return {id(self.feeds[column]) for column in np.isnan(prices).nonzero()[0]}

    def sync(self) -> int:
        """Write today's statement, now that Backtrader has told of its fills."""
        if self._drawn_up < self.bars:
            self._drawn_up = self.bars
            self._draw_up(self.borrow_fee, self.close_outs, self._slippage_share)
        return self.bars

    def credit_needed(self) -> float:
        """More cash than our own orders could use. Trading to weights has no margin limit, as on the panel."""
        at_stake = np.abs(self._orders) + np.abs(self.statement.shares)
        prices = np.fmax(self.quotes.mark, self.quotes.open)
        return 4 * float(at_stake @ prices) + abs(self.statement.cash) if self._sent else 0.0


class FeedsBroker(bt.brokers.BackBroker):  # type: ignore[misc]
    """Adds the borrow fee, delistings and ruin, and never fills on a bar that a symbol does not have.

    Attributes:
        opens_on: orders placed before this date are cancelled.
        margin_calls: how many of an ordinary strategy's orders were rejected for lack of cash.
        early_orders: how many were cancelled for coming before `opens_on`.
        outside_orders: how many were cancelled for being in a symbol that was not a member.
    """

    def __init__(self, feeds: list[Any], prices: Prices, execution: ExecutionSettings, max_move: float) -> None:
        super().__init__()
        self.opens_on = datetime.date.min
        self.margin_calls = self.early_orders = self.outside_orders = 0
        self._terms = feeds, prices, execution, max_move
        self._prices, self._costs, self._delistings = prices, Costs.of(execution), Delistings(execution)
        self.setcash(execution.cash)
        # Backtrader's own slippage moves the price and is clamped to the bar, so ours is charged as commission.
        self.setcommission(commission=self._costs.commission + self._costs.slippage, percabs=True)

    def open_account(self, strategy: bt.Strategy) -> FeedsAccount:
        """The account of the one strategy that trades here."""
        self._owner, self._account = strategy, FeedsAccount(strategy, *self._terms)
        self._bars = self._prices.bars()
        return self._account

    def notify(self, order: Any) -> None:
        """Count the rejections that Backtrader makes in silence."""
        self.margin_calls += order.status == order.Margin
        super().notify(order)

    def next(self) -> None:
        """Settle one bar."""
        account, before = self._account, self._account.statement
        placed_on = account.bar.date if account.bars else datetime.date.min
        self.check_submitted()
        if account.bars and account.bar.members is not None:
            for order in list(filter(account.enters_outside, self.pending)):
                self.outside_orders += self.cancel(order)
        closed = account.begin(next(self._bars))
        barred = before.ruined or placed_on < self.opens_on
        self.early_orders += len(self.pending) * (placed_on < self.opens_on)
        resting = []  # a limit or a stop waits for a price. Left pending, it would fill on the old bar
        for order in [order for order in self.pending if barred or id(order.data) in closed]:
            if barred or order.exectype in AT_MARKET:
                self.cancel(order)
            elif order.alive():
                self.pending.remove(order)
                resting.append(order)

        account.borrow_fee = self._costs.borrow_fee(before.shares, account.quotes)
        account.close_outs = [] if before.ruined else self._delistings.check(before.shares, account.quotes)
        self.cash += sum(e.amount for e in account.close_outs if e.kind == "resumed") - account.borrow_fee
        delisted = [event for event in account.close_outs if event.kind == "delisted"]
        self._trade(delisted, account.credit_needed())
        self.pending.extend(resting)
        gone = {id(account.feeds[event.column]) for event in delisted}
        for order in resting:
            if id(order.data) in gone:
                self.cancel(order)

        if self.getvalue() <= 0 and not before.ruined:
            for order in list(self.pending):
                self.cancel(order)
            losses = liquidation(account.held(), account.quotes)
            account.close_outs += losses
            self._trade(losses, credit=0.0)

    def _trade(self, close_outs: list[Event], credit: float) -> None:
        """Let Backtrader fill its orders, and ours for `close_outs`, with `credit` lent for the moment."""
        for event in close_outs:
            feed = self._account.feeds[event.column]
            self.setcommission(commission=0.0, name=feed._name)
            place = self.sell if event.shares > 0 else self.buy
            price = max(event.price, 1e-300)  # Backtrader takes a price of zero for "the last close"
            place(
                self._owner,
                feed,
                abs(event.shares),
                price,
                exectype=bt.Order.Historical,
                _checksubmit=False,
                close_out=True,
            )
        self.cash += credit + (loan := sum(2 * abs(event.shares) * event.price for event in close_outs))
        super().next()
        self.cash -= credit + loan
        for event in close_outs:
            del self.comminfo[self._account.symbols[event.column]]
        if credit or loan:
            self.get_value(datas=[])  # values every position again, without the loan


def build_feeds(prices: Prices, execution: ExecutionSettings, max_move: float, trades_weights: bool) -> bt.Cerebro:
    """A Cerebro with a feed per symbol and our broker, and no strategy yet."""
    # In runonce mode, an indicator on a feed that is shorter than its period fails.
    cerebro = bt.Cerebro(stdstats=False, runonce=trades_weights)
    feeds = symbol_feeds(prices, max_move)
    for symbol, feed in zip(prices.symbols, feeds, strict=True):
        if feed is not None:
            cerebro.adddata(feed, symbol)
    cerebro.setbroker(FeedsBroker(feeds, prices, execution, max_move)).set_checksubmit(not trades_weights)
    return cerebro
