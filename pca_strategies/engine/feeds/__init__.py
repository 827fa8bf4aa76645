"""A feed per symbol and real Backtrader orders: the feeds engine, and the user's own Cerebro."""
