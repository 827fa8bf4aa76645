"""Small tables that are not prices, such as sectors, holdings and index members."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from ...errors import DataError
from ...paths import user_path
from .headers import plain
from .sheets import ParquetSheet
from .text import cells_of, delimiter_of
from .unpacking import unpack

SYMBOL_HEADERS = "symbol ticker tickersymbol tic code stock instrument"
_LINES_SEARCHED = 100


def read_lines(path: str | Path) -> list[str]:
    """The lines of a text file, or of a workbook or Parquet file as CSV, without the empty ones."""
    file = user_path(path)
    try:
        parts = unpack(file, None)
        if len(parts) != 1:
            raise DataError(f"it holds {len(parts)} tables. Save the one that you mean by itself.")
        content = parts[0].content
        text = content if isinstance(content, str) else ParquetSheet(content, "").as_csv()
    except OSError as error:
        raise DataError(f"cannot read {file}: {error.strerror or error}. Check the path.") from None
    except (DataError, ValueError) as error:
        raise DataError(f"{file}: {error}") from None
    return [line for line in text.splitlines() if line.strip(' \t,;|"\xa0') and not line.startswith("```")]


def find_columns(
    lines: list[str], wanted: Mapping[str, str], optional: Mapping[str, str] | None = None
) -> pd.DataFrame | None:
    """The text of some columns, or None if no line is a header that has all that are `wanted`.

    `wanted` gives each column's possible headers, best first, in the form that `plain` returns. Titles
    above the header are skipped, and so are notes below it, which have too few cells. The table's
    `attrs` have each column's header as it was written.
    """
    for at, line in enumerate(lines[:_LINES_SEARCHED]):
        delimiter = delimiter_of(line)
        headers = [plain(cell) for cell in cells_of(line, delimiter)]
        found = {
            column: headers.index(present[0])
            for column, names in {**wanted, **(optional or {})}.items()
            if (present := [name for name in names.split() if name in headers])
        }
        if found.keys() >= wanted.keys():
            places = list(found.values())
            rows = [cells_of(row, delimiter) for row in lines[at + 1 :]]
            if wide := [row for row in rows if any(row[len(headers) :])]:
                raise DataError(f"the row {delimiter.join(wide[0])[:80]!r} has more cells than the header. Mend it.")
            padded = [row + [""] * len(headers) for row in rows if len(row) > 1 or " " not in row[0]]
            table = pd.DataFrame([[row[at] for at in places] for row in padded], columns=list(found), dtype=object)
            table.attrs = {column: cells_of(line, delimiter)[at] for column, at in found.items()}
            return table
    return None


def read_columns(
    path: str | Path, wanted: Mapping[str, str], optional: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """Like `find_columns`, for a file that must have them, and may have the `optional` ones too."""
    lines = read_lines(path)
    try:
        table = find_columns(lines, wanted, optional)
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    if table is None:
        raise DataError(f"{path} needs a header with the columns {' and '.join(wanted)}. Add one.")
    return table


def symbol_key(symbol: str) -> str:
    """What two spellings of one symbol have in common: BRK.B, BRK-B and brk/b are the same."""
    return symbol.strip().upper().translate(str.maketrans("./ ", "---"))


def by_number(symbols: Iterable[str]) -> dict[int, str]:
    """Those that are all digits. The number 700 is the ticker 700 or, if there is none, 0700."""
    return {int(symbol): symbol for symbol in sorted(symbols, key=len, reverse=True) if symbol.isdecimal()}
