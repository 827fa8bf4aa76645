"""Strategies, their base classes, and the read-only past that they are shown."""
