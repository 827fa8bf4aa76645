"""Loads users' code, and reports its errors."""
