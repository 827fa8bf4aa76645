"""Keeps users' text from being run by a spreadsheet."""


def as_text(cell: object) -> object:
    """`cell`, with a leading apostrophe if it is text that a spreadsheet would take for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
