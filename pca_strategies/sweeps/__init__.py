"""Sweeps: a backtest for every combination of some settings, and whether the best of them is more than luck."""
