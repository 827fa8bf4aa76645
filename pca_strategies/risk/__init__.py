"""The risk model without a backtest: for a table of returns, for a real portfolio, and in a race."""
