"""Reads a file, a folder, a glob or a DataFrame of prices."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ...config.universes import ReadOptions
from ...errors import DataError
from ...paths import user_path
from ..prices import Prices
from .finding import excluded, find_files
from .layout import PRICE_FIELDS, RANGE_FIELDS, FindLayout, price_layout, series_layout
from .panel import build_prices, build_series
from .records import Records, read_records
from .sheets import FrameSheet, ParquetSheet
from .text import Header, TextSheet, split_text
from .unpacking import Part, unpack


def read_prices(source: str | os.PathLike[str] | pd.DataFrame, **options: Any) -> Prices:
    """Daily prices from CSV, TXT, TSV, Parquet or Excel, compressed or not, or from a DataFrame.

    Tables may be long, wide or one symbol per file. The adjusted close is used where there is one.

    Args:
        source: a file, a folder, a glob or a DataFrame.
        **options: the settings of a `files` universe, such as `date_format` and `exclude`.

    Raises:
        DataError: if the data is unreadable or ambiguous. The message names the option that settles it.
    """
    settings = ReadOptions.parse(options)
    if isinstance(source, pd.DataFrame):
        return read_frame(source, settings)
    return read_files(os.fspath(source), settings)


def _layout(ranges: bool) -> FindLayout:
    return partial(price_layout, fields=PRICE_FIELDS + RANGE_FIELDS if ranges else PRICE_FIELDS)


def read_frame(frame: pd.DataFrame, options: ReadOptions, ranges: bool = False) -> Prices:
    """The prices in a DataFrame, with highs and lows if `ranges` asks for them."""
    with _blaming("the DataFrame"):
        return build_prices([read_records(FrameSheet(frame), options, _layout(ranges))], options)


def read_files(path: str, options: ReadOptions, ranges: bool = False) -> Prices:
    """The same for all the files at `path`."""
    sheets = _read_sheets(path, options, _layout(ranges))
    with _blaming(path):
        return build_prices(sheets, options)


def read_series(path: str, options: ReadOptions) -> pd.DataFrame:
    """Dated numbers of any sign at `path`, as dates × series."""
    sheets = _read_sheets(path, options, series_layout)
    with _blaming(path):
        return build_series(sheets, options)


def _read_sheets(path: str, options: ReadOptions, find_layout: FindLayout) -> list[Records]:
    """Every file that cannot be read is named in one error."""
    files = find_files(path, options.exclude)
    batch = _Batch(options, find_layout)
    for file in files:
        batch.add(file)
    sheets = batch.finish()
    if len(batch.problems) == 1 and user_path(path).is_file():
        raise DataError(batch.problems[0])
    if batch.problems:
        raise DataError(
            f"{len(batch.problems)} of the files at {path} cannot be read. Mend them, or list them under "
            "`exclude`:\n  " + "\n  ".join(sorted(batch.problems))
        )
    if not sheets:
        raise DataError(f"{path} holds no tables. Check the path and `exclude`.")
    return sheets


@contextmanager
def _blaming(label: str) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"{label}: {error}") from None


class _Batch:
    """Reads many files, and collects their problems instead of stopping at the first."""

    def __init__(self, options: ReadOptions, find_layout: FindLayout) -> None:
        self._read = partial(read_records, options=options, find_layout=find_layout)
        self.problems: list[str] = []
        self._options = options
        self._sheets: list[Records] = []
        self._texts: dict[Header, list[tuple[str, str, bytes]]] = defaultdict(list)  # label, symbol, body

    @contextmanager
    def _noting(self, label: str) -> Iterator[None]:
        try:
            yield
        except DataError as error:
            self.problems.append(f"{label}: {error}")
        except OSError as error:
            self.problems.append(f"{label}: it cannot be opened: {error.strerror}.")

    def add(self, file: Path) -> None:
        """Take in one file. Text is only set aside, to be parsed together with others like it."""
        parts: list[Part] = []
        with self._noting(str(file)):
            parts = unpack(file, self._options.sheet)
        for part in parts:
            label = str(file) if len(parts) == 1 else f"{file}: {part.label}"
            if len(parts) > 1 and excluded(part.label, self._options.exclude):
                continue
            with self._noting(label):
                if not isinstance(part.content, str):
                    self._sheets.append(self._read(ParquetSheet(part.content, part.symbol)))
                else:
                    header, body = split_text(part.content, self._options.date_column)
                    self._texts[header].append((label, part.symbol, body))

    def finish(self) -> list[Records]:
        """Parse the text, and return the records of every file."""
        while self._texts:
            self._parse(*self._texts.popitem())
        return self._sheets

    def _parse(self, header: Header, texts: list[tuple[str, str, bytes]]) -> None:
        """Parse `texts` as one. If that fails, halve them until the files that differ stand alone."""
        labels, symbols, bodies = zip(*texts, strict=True)
        try:
            self._sheets.append(self._read(TextSheet(header, list(bodies), list(symbols))))
        except DataError as error:
            if len(texts) == 1:
                self.problems.append(f"{labels[0]}: {error}")
            else:
                self._parse(header, texts[: len(texts) // 2])
                self._parse(header, texts[len(texts) // 2 :])
