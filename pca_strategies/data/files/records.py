"""A sheet's cells as typed records, one per row and symbol."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import Days, Floats, Mask
from ...config.universes import ReadOptions
from ...errors import DataError
from .dates import read_dates
from .headers import Field
from .layout import FindLayout, Layout
from .numbers import has_number, read_numbers, release_arrows_memory
from .sheets import Sheet

Codes = np.ndarray[tuple[int, ...], np.dtype[np.int32]]

_NO_ROWS = "it has no rows of prices. Download or export it again."


@dataclass(frozen=True)
class Records:
    """Values with their time and symbol. Times and symbols are listed once and referred to by place.

    Attributes:
        stamp_codes, symbol_codes: (records,) places in `stamps` and in `symbols`.
        values: (records,) for each field.
        clock: (records,) text that orders the rows of one day, if times have a column of their own.
        named_by: where the symbols come from.
        file: the file's name, without its extensions.
    """

    stamps: Days
    stamp_codes: Codes
    symbols: list[str]
    symbol_codes: Codes
    values: dict[Field, Floats]
    clock: pa.ChunkedArray | None
    adjusted_by_vendor: bool
    says_adjusted: bool
    named_by: Literal["rows", "files", "headers"]
    file: str


def read_records(sheet: Sheet, options: ReadOptions, find_layout: FindLayout) -> Records:
    """All the data in `sheet`, without its notes, totals and empty rows."""
    try:
        return _records(sheet, options, find_layout)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError, UnicodeError, OverflowError) as error:
        raise DataError(f"a column cannot be read ({error!s:.200}). Give it plain dates, text or numbers.") from None


def _records(sheet: Sheet, options: ReadOptions, find_layout: FindLayout) -> Records:
    layout = find_layout(sheet, options)
    if options.exclude:
        layout = replace(
            layout, series={name: own for name, own in layout.series.items() if name not in options.exclude}
        )
    numeric = list(dict.fromkeys(at for fields in layout.series.values() for at in fields.values()))
    others = [at for at in (layout.date, layout.symbol, layout.time) if at is not None]
    points = options.decimal != "comma" and not sheet.decimal_comma_likely
    cells = dict(
        zip(
            others + numeric,
            sheet.fetch_floats(others, numeric) if points else sheet.fetch(others + numeric),
            strict=True,
        )
    )
    if not len(cells[layout.date]):
        raise DataError(_NO_ROWS)

    stamps = read_dates(cells[layout.date], options)
    stamp_codes = stamps.of_row
    if np.isnat(stamps.distinct).any():
        dated = ~np.isnat(stamps.distinct)[stamp_codes]
        _refuse_undated_prices(dated, cells, layout)
        cells = {at: column.filter(dated) for at, column in cells.items()}
        stamp_codes = stamp_codes[dated]
    if not len(stamp_codes) or not numeric:
        raise DataError(_NO_ROWS)
    parsed = read_numbers([cells.pop(at) for at in numeric], options.decimal, sheet.decimal_comma_likely)
    numbers = dict(zip(numeric, parsed, strict=True))
    release_arrows_memory(len(stamp_codes) * len(numeric))

    if None in layout.series:
        values = {field: numbers[at] for field, at in layout.series[None].items()}
        if layout.symbol is not None:
            symbols, symbol_codes = _symbols(cells[layout.symbol])
        else:
            symbols, symbol_codes = [sheet.name], np.zeros(len(stamp_codes), np.int32)
    else:
        symbols, rows = [str(symbol) for symbol in layout.series], len(stamp_codes)
        blank = np.full(rows, np.nan)
        values = {
            field: np.concatenate([numbers[own[field]] if field in own else blank for own in layout.series.values()])
            for field in {field for own in layout.series.values() for field in own}
        }
        symbol_codes = np.arange(len(symbols), dtype=np.int32).repeat(rows)
        stamp_codes = np.tile(stamp_codes, len(symbols))
    clock = None if layout.time is None else cells[layout.time]
    origin = layout.adjusted_by_vendor, layout.says_adjusted, layout.named_by, sheet.name
    return Records(stamps.distinct, stamp_codes, symbols, symbol_codes, values, clock, *origin)


def _symbols(cells: pa.ChunkedArray) -> tuple[list[str], Codes]:
    """Each distinct symbol as typed, "" for a blank one, and which one each row has."""
    if not pa.types.is_dictionary(cells.type):
        cells = pc.dictionary_encode(cells)
    encoded = cells.unify_dictionaries().combine_chunks()
    symbols = [symbol.strip() for symbol in encoded.dictionary.cast(pa.string()).to_pylist()]
    return [*symbols, ""], encoded.indices.cast(pa.int32()).fill_null(len(symbols)).to_numpy()


def _refuse_undated_prices(dated: Mask, cells: dict[int, pa.ChunkedArray], layout: Layout) -> None:
    """A row with no date is a note, or a total at the foot. Anywhere else, a price on it would be lost."""
    rows = np.flatnonzero(~dated)
    priced = np.zeros(len(rows), dtype=bool)
    for own in layout.series.values():
        priced |= has_number(cells[own.get("adj_close", next(iter(own.values())))].take(rows)).to_numpy()
    for row in rows[priced].tolist():
        cell = cells[layout.date][row].as_py()
        if dated[row:].any() or not dated.any() or any(map(str.isdigit, str(cell))):
            what = "no date" if cell is None else f"{str(cell)[:40]!r} for its date"
            raise DataError(f"data row {row + 1} has a price, but {what}. Correct it, or set `date_column`.")
