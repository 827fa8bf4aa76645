"""From a file's bytes to the tables inside it: through compression, archives and workbooks."""

import bz2
import decimal
import gzip
import io
import lzma
import math
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any

import charset_normalizer
import pandas as pd
import pyarrow as pa

from ...errors import DataError
from .dates import SPELT_DATE

MAX_UNPACKED_BYTES = 2_000_000_000
MAX_EXPANSION = 200  # price files shrink about fivefold
_ALWAYS_ALLOWED_BYTES = 50_000_000

_OPENERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda stream: pa.CompressedInputStream(stream, "zstd"),
}
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_TABLES = (".csv", ".tsv", ".txt", ".parquet", ".pq", *_WORKBOOKS)
_DATED_ROW = re.compile(rf"(?m)(?:^|,)\"?(?:{SPELT_DATE.pattern}|\d{{5}}).*\d.*$")
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "cp1252"]


@dataclass(frozen=True)
class Part:
    """One table: Parquet bytes, or text.

    Attributes:
        label: its name in messages.
        symbol: its symbol if it has no column of symbols.
    """

    label: str
    symbol: str
    content: bytes | str


def _without(name: str, suffixes: tuple[str, ...]) -> str:
    return name[: name.rindex(".")] if name.lower().endswith(suffixes) else name


def stem(name: str) -> str:
    """A file's name without its extensions: BRK.B.csv.gz gives BRK.B."""
    return _without(_without(name, (*_OPENERS, ".zip")), _TABLES)


def is_price_file(name: str) -> bool:
    """Whether a file in a folder or archive should be read. Hidden files and Excel's lock files are not."""
    return not name.startswith((".", "~$")) and _without(name, (*_OPENERS,)).lower().endswith((*_TABLES, ".zip"))


def unpack(name: str, data: bytes, sheet: str | None) -> list[Part]:
    """The tables in the file called `name`, whose bytes are `data`."""
    limit = min(max(MAX_EXPANSION * len(data), _ALWAYS_ALLOWED_BYTES), MAX_UNPACKED_BYTES)
    try:
        return [part for member in _members(name, data, limit) for part in _parts(*member, sheet, limit)]
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise DataError(f"it cannot be unpacked ({error}). Download or export it again.") from None


def _members(name: str, data: bytes, limit: int) -> Iterator[tuple[str, bytes]]:
    inner = _without(name, (*_OPENERS,))
    if inner != name:
        with _OPENERS[name[len(inner) :].lower()](io.BytesIO(data)) as stream:
            unpacked = stream.read(limit + 1)
        _check_size(len(unpacked), limit)
        yield inner, unpacked
    elif name.lower().endswith(".zip"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()), limit)
            members = {member: member.rpartition("/")[2] for member in sorted(archive.namelist())}
            yield from ((base, archive.read(member)) for member, base in members.items() if is_price_file(base))
    else:
        yield name, data


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise DataError(f"it unpacks to more than the {limit:,} bytes allowed for it. Unpack it yourself first.")


def _parts(name: str, data: bytes, sheet: str | None, limit: int) -> list[Part]:
    if not data or data.isspace():
        raise DataError("it is empty. Download or export it again.")
    if name.lower().endswith((".parquet", ".pq")) or data.startswith(b"PAR1"):
        return [Part(name, stem(name), data)]
    if name.lower().endswith(_WORKBOOKS):
        return _worksheets(name, data, sheet, limit)
    decoded = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=1.0, preemptive_behaviour=False
    ).best()
    if decoded is None:
        raise DataError("it is not text in a known encoding. Save it as UTF-8 CSV, Parquet or Excel.")
    return [Part(name, stem(name), str(decoded))]


def _unmarked(cell: object) -> object:
    """1.125 as 1125e-3, which means the same whichever decimal mark the sheet's text cells have."""
    if not isinstance(cell, float) or cell.is_integer() or not math.isfinite(cell):
        return cell
    sign, digits, exponent = decimal.Decimal(repr(cell)).as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"


def _worksheets(name: str, data: bytes, sheet: str | None, limit: int) -> list[Part]:
    """Each sheet as CSV text, so that titles, footers and numbers typed as text are handled in one place."""
    from python_calamine import CalamineError

    if zipfile.is_zipfile(io.BytesIO(data)):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()), limit)
    try:
        sheets = pd.read_excel(io.BytesIO(data), None, header=None, dtype=object, na_filter=False, engine="calamine")
    except CalamineError as error:
        raise DataError(f"it is not a workbook that can be opened ({error}). Save it again.") from None
    texts = {
        title: cells.map(_unmarked).to_csv(header=False, index=False) for title, cells in sheets.items() if cells.size
    }
    if sheet is not None:
        if sheet not in texts:
            raise DataError(f"it has no sheet '{sheet}'. Set `sheet` to one of {', '.join(texts)}.")
        texts = {sheet: texts[sheet]}
    # A sheet of notes is no reason to refuse a workbook. One that has rows of dates must be readable.
    texts = {title: text for title, text in texts.items() if len(_DATED_ROW.findall(text, 0, 100_000)) > 1} or texts
    if len(texts) == 1:
        return [Part(name, stem(name), *texts.values())]
    return [Part(f"{name}, sheet {title} (`sheet` picks one)", title, text) for title, text in texts.items()]
