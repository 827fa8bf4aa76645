"""Delimited text: finds the header among titles and notes, and parses the rows below it."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.csv

from ...errors import DataError
from .dates import SPELT_DATE, looks_like_date
from .headers import could_be_ticker, field_of, plain, two_level
from .sheets import Sheet

_DELIMITERS = ",\t;| "
_LINES_SEARCHED = 100
_ROWS_BELOW_HEADER = 3  # data starts within this many: a second header and a row of units may come first
_LINE = re.compile(r"[^\r\n]+")
_PADDING_BEFORE_QUOTE = re.compile(r'([,;|\t]) +"')


@dataclass(frozen=True)
class _Header:
    names: tuple[str, ...]
    delimiter: str
    date_column: int


@lru_cache(maxsize=256)
def delimiter_of(line: str) -> str:
    """The separator of a header line, or a comma if it has none."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        return sniffer.sniff(line[:200].replace('"', "").replace("'", "").strip(" "), _DELIMITERS).delimiter
    except csv.Error:
        return ","


def cells_of(line: str, delimiter: str) -> list[str]:
    """One line's cells, without padding."""
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:
        return [line]


def _split_text(text: str, date_header: str | None) -> tuple[_Header, bytes]:
    """A text's header, and all that comes below it as UTF-8.

    The header is the last line above the data to name a date column. Failing that it is the line above
    the first that starts with a date, as when pandas saves an index with no name.
    """
    for searched in (2, _LINES_SEARCHED):  # most files have the header first, and a folder has many files
        lines = list(islice((m for m in _LINE.finditer(text) if m[0].strip(_DELIMITERS + '"')), searched))
        for named in (True, False) if searched > 2 else (True,):
            for at in range(len(lines) - 1):
                if found := _header_at(lines, at, date_header, named):
                    header, body = found[0], text[found[1] :]
                    return header, (_PADDING_BEFORE_QUOTE.sub(r'\1"', body) if '"' in body else body).encode()
    if not lines:
        raise DataError("it is empty. Download or export it again.")
    raise DataError(
        f"it has no header with rows of dates below it; it begins {lines[0][0][:60]!r}. "
        "It needs a header such as date,symbol,close. If the dates have an unusual header, set `date_column`."
    )


def _header_at(lines: list[re.Match[str]], at: int, date_header: str | None, named: bool) -> tuple[_Header, int] | None:
    """The header on line `at` and where its data begins, or None if that line is not one."""
    delimiter = delimiter_of(lines[at][0])
    names = cells_of(lines[at][0], delimiter)
    places = _date_columns(names, date_header) if named else [0]
    if not places or len(names) < 2 or any(map(SPELT_DATE.match, names)):
        return None
    # If DAY is a ticker, the dates may be in a first column with no name, right below.
    first = [0] if all(could_be_ticker(names[place]) for place in places) and not looks_like_date(names[0]) else []
    for below in lines[at + 1 : at + 1 + (_ROWS_BELOW_HEADER if named else 1)]:
        cells = cells_of(below[0], delimiter)
        tried = places + first if below is lines[at + 1] else places
        dated = [place for place in tried if len(cells) > max(place, 1) and looks_like_date(cells[place])]
        if dated:
            date_column = min(dated, key=lambda place: not SPELT_DATE.match(cells[place]))
            rows = [cells_of(line[0], delimiter) for line in lines[max(at - 2, 0) :] if line.end() < below.end()]
            names = _two_levels(rows, date_column) or names
            spare = len(cells) - len(names) if not any(cells[len(names) :]) else 0  # separators that end a row
            names = names[: len(cells)] if not any(names[len(cells) :]) else names
            return _Header((*names, *[""] * spare), delimiter, date_column), below.start()
        if _date_columns(cells, date_header):
            break
    return None


def _date_columns(names: list[str], date_header: str | None) -> list[int]:
    if date_header:
        return [at for at, name in enumerate(names) if plain(name) == plain(date_header)]
    return [at for field in ("date", "time") for at, name in enumerate(names) if field_of(name) == field]


def _two_levels(rows: list[list[str]], date_column: int) -> list[str] | None:
    """One header from yfinance's two, a row of fields and a row of tickers, if the last `rows` are those."""
    full = [row for row in rows if len(row) == len(rows[-1]) and all(row[1:])]
    if date_column or len(full) < 2:
        return None
    upper, lower = full[-2][1:], full[-1][1:]
    labelled = "symbol" in (field_of(full[-2][0]), field_of(full[-1][0])) or not any(rows[-1][1:])
    if labelled and any(all(map(field_of, level)) for level in (upper, lower)):
        return ["date", *map(two_level, upper, lower)]
    return None


class TextSheet(Sheet):
    """Delimited text, parsed each time that columns are fetched."""

    def __init__(self, text: str, symbol: str, date_header: str | None) -> None:
        self._header, self._body = _split_text(text, date_header)
        self.headers, self.name = list(self._header.names), symbol
        self.decimal_comma_likely = self._header.delimiter == ";"
        self._misshapen = ""

    def fetch_floats(self, others: Sequence[int], numeric: Sequence[int]) -> list[pa.ChunkedArray]:
        """Converting as it parses saves Arrow a copy of every number as text."""
        with suppress(pa.ArrowInvalid):
            table = self._parse({**dict.fromkeys(numeric, pa.float64()), **dict.fromkeys(others, pa.string())})
            return [table[str(column)] for column in (*others, *numeric)]
        return self.fetch([*others, *numeric])

    def fetch(self, columns: Sequence[int]) -> list[pa.ChunkedArray]:
        """Every cell comes as text, so that no ticker is taken for a number or for a missing value."""
        types = dict.fromkeys(columns, pa.string())
        try:
            table = self._parse(types)
        except pa.ArrowInvalid:  # some row has another width
            try:
                table = self._parse(types, self._other_width)
            except pa.ArrowInvalid as error:
                raise DataError(self._misshapen or f"it cannot be read as a table ({error}).") from None
        return [table[str(column)] for column in columns]

    def _parse(self, types: dict[int, pa.DataType], handler: Any = None) -> pa.Table:
        names = [str(column) for column in range(len(self.headers))]
        wanted = {str(column): kind for column, kind in types.items()}
        block = max(1 << 20, 200 * len(names))
        threads = handler is None and len(self._body) > block  # Arrow's threads must not call back into Python
        reading = pyarrow.csv.ReadOptions(column_names=names, block_size=block, use_threads=threads)
        parsing = pyarrow.csv.ParseOptions(delimiter=self._header.delimiter, invalid_row_handler=handler)
        conversion = pyarrow.csv.ConvertOptions(
            include_columns=list(wanted),
            column_types=wanted,
            strings_can_be_null=True,
            null_values=[""],
            check_utf8=False,
        )
        return pyarrow.csv.read_csv(pa.py_buffer(self._body), reading, parsing, conversion)

    def _other_width(self, row: Any) -> str:
        """A note or footer is skipped. A row of data with cells missing or to spare is an error."""
        cells = cells_of(row.text, self._header.delimiter)
        if "\n" not in row.text and not any(map(looks_like_date, cells[: self._header.date_column + 1])):
            return "skip"
        self._misshapen = (
            f"the row {row.text[:80]!r} has {row.actual_columns} cells, but the header has "
            f"{row.expected_columns}. Mend or delete that row, and put numbers with commas in quotes."
        )
        return "error"
