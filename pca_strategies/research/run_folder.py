"""The run folder: a result on disk."""

import datetime
import hashlib
import json
import os
import platform
import re
import secrets
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from ..config.yaml_text import dump_yaml, parse_yaml
from ..data.prices import Prices
from ..errors import ConfigError, RunFolderError
from ..replacing import replacing
from ..results import RunResult, TablesResult, UniverseResult
from ..version import VERSION
from .staging import staged
from .table_files import read_table, table_path, write_tables

FORMAT_VERSION = 1

Result = TypeVar("Result", RunResult, TablesResult)

_LIBRARIES = ("backtrader", "numpy", "pandas", "pyarrow", "scipy")


def new_manifest(kind: str, data: dict[str, Any]) -> dict[str, Any]:
    """What is needed to tell whether a rerun has the same code and `data`."""
    libraries = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
    return {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "created": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "versions": {"pca-strategies": VERSION, "python": platform.python_version(), **libraries},
        "data": data,
    }


def fingerprint(prices: Prices) -> dict[str, Any]:
    """Hashes of the closes that were used, and of the files that they came from."""
    return {"sha256": _digest(prices), "files": prices.file_hashes}


def _digest(prices: Prices) -> str:
    digest = hashlib.sha256("\n".join(prices.symbols).encode())
    digest.update(prices.dates.tobytes())
    digest.update(np.ascontiguousarray(prices.closes).data)
    return digest.hexdigest()


def new_folder_in(parent: Path, name: str) -> Path:
    """A path that no other run has, and that sorts by time."""
    slug = re.sub(r"\W+", "-", name).strip("-")[:40]
    return parent / f"{datetime.datetime.now():%Y%m%d-%H%M%S}-{slug}-{secrets.token_hex(2)}"


def save_run(result: Result, folder: Path, report: bool) -> Result:
    """Write `result` as the new folder `folder`, whole or not at all."""
    by_folder = result.tables_by_folder()
    rows = {name: {title: len(table) for title, table in tables.items()} for name, tables in by_folder.items()}
    result = replace(result, manifest=result.manifest | {"tables": rows})
    with staged(folder) as stage:
        for name in by_folder:
            (stage / name).mkdir(exist_ok=True)
        write_tables(
            {table_path(stage / name, title): x for name, own in by_folder.items() for title, x in own.items()}
        )
        (stage / "config.yaml").write_text(dump_yaml(result.config), encoding="utf-8")
        _write_json(result.summary, stage / "summary.json")
        if report:
            _write_report(result, stage / "report.html")
        _write_json(result.manifest, stage / "manifest.json")
    return replace(result, folder=folder)


def _write_report(result: RunResult | TablesResult, path: Path) -> None:
    from ..report import render

    path.write_text(render(result), encoding="utf-8")


def rebuild_report(result: RunResult | TablesResult) -> None:
    """Write the report of a saved run again, in one step."""
    assert result.folder
    try:
        with replacing(result.folder / "report.html") as partial:
            _write_report(result, partial)
    except OSError as error:
        raise RunFolderError(f"cannot write the report in {result.folder}: {error.strerror}.") from None


def list_runs(parent: Path) -> pd.DataFrame:
    """A row for each run folder in `parent`, oldest first, read from its summary alone."""
    rows = []
    for folder in sorted(path.parent for path in parent.glob("[!.]*/manifest.json")):
        try:
            manifest, summary = (json.loads((folder / f"{name}.json").read_bytes()) for name in ("manifest", "summary"))
            finals = (f"{name} {own['final_equity']:,.0f}" for name, own in summary.get("universes", {}).items())
            rows.append((str(folder), manifest["created"], manifest["kind"], ", ".join(finals)))
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            rows.append((str(folder), "", "damaged", ""))
    return pd.DataFrame(sorted(rows, key=lambda row: row[1]), columns=["folder", "created", "kind", "final_equity"])


def _write_json(value: Any, path: Path) -> None:
    path.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def load_run(folder: str | os.PathLike[str]) -> RunResult | TablesResult:
    """The result that was saved in `folder`.

    Raises:
        RunFolderError: if it is not a run folder, is damaged, or was written by a later release.
    """
    root = Path(folder).expanduser()
    if not (root / "manifest.json").is_file() or root.name.startswith(".partial-"):
        raise RunFolderError(f"{root} is not a finished run folder. Name one that has a manifest.json.")
    try:
        manifest = json.loads((root / "manifest.json").read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise RunFolderError(
                f"{root} has format {manifest['format_version']}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade pca-strategies."
            )
        config = parse_yaml((root / "config.yaml").read_text(encoding="utf-8"), f"{root}/config.yaml").value
        summary = json.loads((root / "summary.json").read_bytes())
        tables = {
            name: {title: _read_table(root, name, title, rows) for title, rows in own.items()}
            for name, own in manifest["tables"].items()
        }
        if manifest["kind"] != "backtest":
            return TablesResult(config, manifest, summary, tables["."], root)
        universes = {name: UniverseResult(summary["universes"][name], own) for name, own in tables.items()}
    except (OSError, ValueError, ConfigError, KeyError, TypeError, pa.ArrowException) as error:
        raise RunFolderError(f"{root} is damaged ({error}). Restore it, or rerun its config.yaml.") from None
    return RunResult(config, manifest, universes, root)


def _read_table(root: Path, universe: str, title: str, rows: int) -> pd.DataFrame:
    path = table_path(root / universe, title)
    if not path.resolve().is_relative_to(root.resolve()):
        raise ValueError(f"its manifest names {path}, which is outside it")
    table = read_table(path)
    if len(table) != rows:
        raise ValueError(f"{universe}/{path.name} has {len(table)} rows, and should have {rows}")
    return table
