"""Solves one bar's portfolio problem. Arrays in and out."""
