"""The panel engine: one feed whose bar is the whole cross-section, and a broker that works on arrays.

Backtrader's loop costs time per feed and per order, so this engine gives it one feed and no orders.
"""

from typing import Any, NoReturn

import backtrader as bt
import numpy as np

from ..arrays import Floats
from ..config.settings import ExecutionSettings
from ..data.prices import Bar, Prices
from ..errors import StrategyError
from .account import Account
from .book import Book
from .statement import Fills


class PanelFeed(bt.feed.DataBase):  # type: ignore[misc]
    """Carries the calendar through Backtrader. Its own price lines are empty."""

    def __init__(self, prices: Prices) -> None:
        self.prices = prices

    def start(self) -> None:
        """Rewind to the first date."""
        super().start()
        self._dates = iter(self.prices.dates.tolist())

    def advance(self, size: int = 1, datamaster: Any = None, ticks: bool = True) -> None:
        """Move on without copying the empty lines into Backtrader's `tick_` attributes."""
        super().advance(size, datamaster, ticks=False)

    def _load(self) -> bool:
        date = next(self._dates, None)
        if date is not None:
            self.lines.datetime[0] = bt.date2num(date)
        return date is not None


class PanelAccount(Account):
    """Fills yesterday's orders at today's prices, and keeps the book."""

    def __init__(self, prices: Prices, execution: ExecutionSettings, max_move: float) -> None:
        super().__init__(prices.symbols, prices.earlier_close, execution, max_move)
        self._book = Book(len(prices.symbols), execution)
        self._no_orders = self._orders = np.zeros(len(prices.symbols))
        self.statement = self._book.statement

    def advance(self, bar: Bar) -> None:
        """Settle `bar`. An order for a symbol that has no price on it is cancelled."""
        self._deliver(bar)
        prices = self.quotes.open if self.execution.fill == "next_open" else self.quotes.close
        filled = ((self._orders != 0) & (prices > 0)).nonzero()[0]
        self.statement = self._book.settle(self.quotes, Fills(filled, self._orders[filled], prices[filled]))
        self._orders = self._no_orders

    def _send(self, orders: Floats) -> None:
        self._orders = orders


class PanelBroker(bt.BrokerBase):  # type: ignore[misc]
    """Shows a `PanelAccount` to Backtrader as a broker."""

    def __init__(self, feed: PanelFeed, execution: ExecutionSettings, max_move: float) -> None:
        super().__init__()
        self._feed, self._execution, self._max_move = feed, execution, max_move
        self.startingcash = execution.cash
        self.start()

    def start(self) -> None:
        """Open a new account, so that a Cerebro can be run again."""
        self.account = PanelAccount(self._feed.prices, self._execution, self._max_move)

    def next(self) -> None:
        """Settle the bar that the feed has just moved to. Cerebro calls this before any strategy."""
        if self.account.bars < len(self._feed):
            self.account.advance(self._feed.prices.bar(len(self._feed) - 1))

    def getcash(self) -> float:
        """Cash, short sale proceeds included."""
        return self.account.statement.cash

    def getvalue(self, datas: object = None) -> float:
        """Equity."""
        if datas is not None:
            self._refuse()
        return self.account.statement.equity

    get_cash, get_value = getcash, getvalue

    def get_notification(self) -> None:
        """There are no `bt.Order` objects to tell of."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise StrategyError("the panel engine has no orders or positions by symbol. Use `engine: feeds`.")

    buy = sell = submit = cancel = getposition = _refuse


def panel_cerebro(prices: Prices, execution: ExecutionSettings, max_move: float) -> bt.Cerebro:
    """A Cerebro with the panel feed and broker, and no strategy yet."""
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.setbroker(PanelBroker(cerebro.adddata(PanelFeed(prices), "panel"), execution, max_move))
    return cerebro
