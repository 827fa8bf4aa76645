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
from ..results import AnyResult, RunResult, SweepResult, TablesResult, UniverseResult
from ..version import VERSION
from .staging import staged
from .table_files import read_table, table_path, write_spreadsheet, write_tables

FORMAT_VERSION = 1
JOURNAL = "unfinished.sqlite"

Result = TypeVar("Result", RunResult, SweepResult, TablesResult)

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


def fingerprint(prices: Prices, every_panel: bool = False) -> dict[str, Any]:
    """Hashes of the closes that were used, or of `every_panel`, and of the files that they came from."""
    digest = hashlib.sha256("\n".join(prices.symbols).encode())
    digest.update(prices.dates.tobytes())
    for panel in prices.panels().values() if every_panel else [prices.closes]:
        digest.update(np.ascontiguousarray(panel).data)
    return {"sha256": digest.hexdigest(), "files": prices.file_hashes}


def new_folder_in(parent: Path, name: str) -> Path:
    """A path that no other run has, and that sorts by time."""
    return parent / f"{datetime.datetime.now():%Y%m%d-%H%M%S}-{_slug(name)}-{secrets.token_hex(2)}"


def _slug(name: str) -> str:
    return re.sub(r"\W+", "-", name).strip("-")[:40]


def save_run(result: Result, folder: Path, report: bool) -> Result:
    """Write `result` as the new folder `folder`, whole or not at all."""
    with staged(folder) as stage:
        return replace(write_run(result, stage, report), folder=folder)


def write_run(result: Result, stage: Path, report: bool) -> Result:
    """Write the files of `result` into the empty folder `stage`, and return it with its manifest completed."""
    by_folder = result.tables_by_folder()
    rows = {name: {title: len(table) for title, table in tables.items()} for name, tables in by_folder.items()}
    result = replace(result, manifest=result.manifest | {"tables": rows})
    for name in by_folder:
        (stage / name).mkdir(exist_ok=True)
    write_tables({table_path(stage / name, title): x for name, own in by_folder.items() for title, x in own.items()})
    if isinstance(result, SweepResult):
        write_spreadsheet(result.trials, stage / "trials.csv")
    (stage / "config.yaml").write_text(dump_yaml(result.config), encoding="utf-8")
    _write_json(result.summary, stage / "summary.json")
    if report:
        _write_report(result, stage / "report.html")
    _write_json(result.manifest, stage / "manifest.json")
    return result


def _write_report(result: AnyResult, path: Path) -> None:
    from ..report import render

    path.write_text(render(result), encoding="utf-8")


def rebuild_report(result: AnyResult) -> None:
    """Write the report of a saved run again, in one step."""
    assert result.folder
    try:
        with replacing(result.folder / "report.html") as partial:
            _write_report(result, partial)
    except OSError as error:
        raise RunFolderError(f"cannot write the report in {result.folder}: {error.strerror}.") from None


def is_unfinished(folder: Path) -> bool:
    """Whether `folder` holds a sweep that is running, or was stopped."""
    return (folder / JOURNAL).is_file() and not (folder / "manifest.json").is_file()


def latest_unfinished(parent: Path, name: str) -> Path:
    """The last of the folders that `new_folder_in` made for `name` which holds an unfinished sweep."""
    if not (found := sorted(filter(is_unfinished, parent.glob(f"{'?' * 8}-{'?' * 6}-{_slug(name)}-????")))):
        raise RunFolderError(f"{parent} has no unfinished sweep called {name}. Give its folder with --out.")
    return found[-1]


def list_runs(parent: Path) -> pd.DataFrame:
    """A row for each run folder in `parent`, oldest first, read from its summary alone."""
    rows = [(str(folder), "", "unfinished sweep", "") for folder in sorted(parent.glob("*")) if is_unfinished(folder)]
    for folder in sorted(path.parent for path in parent.glob("[!.]*/manifest.json")):
        try:
            manifest, summary = (json.loads((folder / f"{name}.json").read_bytes()) for name in ("manifest", "summary"))
            universes = summary["universes"] if manifest["kind"] == "backtest" else {}
            finals = (f"{name} {own['final_equity']:,.0f}" for name, own in universes.items())
            rows.append((str(folder), manifest["created"], manifest["kind"], ", ".join(finals)))
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            rows.append((str(folder), "", "damaged", ""))
    return pd.DataFrame(sorted(rows, key=lambda row: row[1]), columns=["folder", "created", "kind", "final_equity"])


def _write_json(value: Any, path: Path) -> None:
    path.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def load_run(folder: str | os.PathLike[str]) -> AnyResult:
    """The result that was saved in `folder`.

    Raises:
        RunFolderError: if it is not a run folder, is damaged, or was written by a later release.
    """
    root = Path(folder).expanduser()
    if is_unfinished(root):
        raise RunFolderError(f"{root} is an unfinished sweep. Continue it: sweep CONFIG --resume --out {root}")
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
        own_tables = tables.pop(".", {})
        if manifest["kind"] not in ("backtest", "sweep"):
            return TablesResult(config, manifest, summary, own_tables, root)
        universes = {name: UniverseResult(summary["universes"][name], own) for name, own in tables.items()}
        if manifest["kind"] == "sweep":
            return SweepResult(config, manifest, universes, root, trials=own_tables["trials"])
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
