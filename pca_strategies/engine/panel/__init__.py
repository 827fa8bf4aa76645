"""The panel engine: one feed whose bar is the whole cross-section, and a broker that works on arrays.

Backtrader's loop costs time per feed and per order, so this engine gives it one feed and no orders.
"""
