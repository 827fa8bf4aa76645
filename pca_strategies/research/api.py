"""From a config to a result."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..config.document import ConfigSource, Document
from ..config.yaml_text import dump_yaml, parse_yaml
from .backtest import Backtest
from .parallel import Progress, naming, run_all
from .plan import make_plan
from .results import RunResult
from .run_folder import new_manifest, save_run
from .staging import check_free


def run(
    config: ConfigSource, out: str | os.PathLike[str] | None = None, *, overrides: Mapping[str, Any] | None = None
) -> RunResult:
    """Backtest every universe in a config.

    Args:
        config: a YAML file, or a dict of the same shape whose paths start from the working folder.
        out: the run folder to create. Without it nothing is written.
        overrides: values to replace, as `--set` does, such as `{"strategy.top_n": 25}`.

    Raises:
        UserError: if the config, the prices or the folder will not do. The message says why.
    """
    document = Document(config)
    for dotted, value in (overrides or {}).items():
        document.set(dotted, value)
    return run_document(document, None if out is None else Path(out).expanduser())


def run_document(document: Document, out: Path | None, progress: Progress = lambda *_: None) -> RunResult:
    """Check the config, the folder and every universe's prices, and only then start on the slow part."""
    plan = make_plan(document)
    config = parse_yaml(dump_yaml(plan.resolved_config()), "the config").value  # as load_run will read it
    if out is not None:
        check_free(out)
    backtests = []
    for name in plan.config.universes:
        with naming(name):
            backtests.append(Backtest.load(plan, name))

    universes = dict(zip(plan.config.universes, run_all(backtests, progress), strict=True))
    manifest = new_manifest({backtest.universe: backtest.prices for backtest in backtests})
    manifest["tables"] = {
        name: {title: len(table) for title, table in universe.tables.items()} for name, universe in universes.items()
    }
    result = RunResult(config, manifest, universes)
    return result if out is None else save_run(result, out)
