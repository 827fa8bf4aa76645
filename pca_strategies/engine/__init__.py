"""Prices, orders and accounting inside a Backtrader `Cerebro`. Strategies see only an `Account`."""
