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
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..config.yaml_text import dump_yaml, parse_yaml
from ..data.prices import Prices
from ..errors import ConfigError, RunFolderError
from ..version import VERSION
from .results import RunResult, UniverseResult
from .staging import staged
from .table_files import read_table, table_path, write_table

FORMAT_VERSION = 1

_LIBRARIES = ("backtrader", "numpy", "pandas", "pyarrow", "scipy")


def new_manifest(prices: dict[str, Prices]) -> dict[str, Any]:
    """What is needed to tell whether a rerun has the same code and data, given each universe's prices."""
    libraries = {name: sys.modules[name].__version__ for name in _LIBRARIES}
    return {
        "format_version": FORMAT_VERSION,
        "kind": "backtest",
        "created": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "versions": {"pca-strategies": VERSION, "python": platform.python_version(), **libraries},
        "data": {name: {"sha256": _digest(own), "files": own.file_hashes} for name, own in prices.items()},
    }


def _digest(prices: Prices) -> str:
    digest = hashlib.sha256("\n".join(prices.symbols).encode())
    digest.update(prices.dates.tobytes())
    digest.update(np.ascontiguousarray(prices.closes).data)
    return digest.hexdigest()


def new_folder_in(parent: Path, name: str) -> Path:
    """A path that no other run has, and that sorts by time."""
    slug = re.sub(r"\W+", "-", name).strip("-")[:40]
    return parent / f"{datetime.datetime.now():%Y%m%d-%H%M%S}-{slug}-{secrets.token_hex(2)}"


def save_run(result: RunResult, folder: Path) -> RunResult:
    """Write `result` as the new folder `folder`, whole or not at all."""
    with staged(folder) as stage:
        for name, universe in result.universes.items():
            (stage / name).mkdir()
            for title, table in universe.tables.items():
                write_table(table, table_path(stage / name, title))
        (stage / "config.yaml").write_text(dump_yaml(result.config), encoding="utf-8")
        _write_json(result.summary, stage / "summary.json")
        _write_json(result.manifest, stage / "manifest.json")
    return replace(result, folder=folder)


def _write_json(value: Any, path: Path) -> None:
    path.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def load_run(folder: str | os.PathLike[str]) -> RunResult:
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
        summaries = json.loads((root / "summary.json").read_bytes())["universes"]
        universes = {
            name: UniverseResult(
                summaries[name], {title: _read_table(root, name, title, rows) for title, rows in tables.items()}
            )
            for name, tables in manifest["tables"].items()
        }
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
