"""Starter files, written from templates."""

import importlib.resources
import importlib.util
import keyword
import re
from pathlib import Path
from string import Template

from ..errors import UserError


def new_strategy(name: str, folder: Path) -> list[Path]:
    """Write a strategy, its config and its test into `folder`, and return their paths."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[- ]", "_", name).split("_")
    module, class_name = "_".join(words).lower(), "".join(word[:1].upper() + word[1:] for word in words)
    if not (module.isascii() and class_name.isidentifier() and module.isidentifier()) or keyword.iskeyword(class_name):
        raise UserError(f"'{name}' cannot name a Python class. Start with a letter, as in my_reversal.")
    templates = {f"{module}.py": "strategy.py", f"{module}.yaml": "strategy.yaml", f"test_{module}.py": "test.py"}
    if not (folder / f"{module}.py").exists() and importlib.util.find_spec(module):
        raise UserError(f"{module}.py would hide the Python module of that name. Choose another name.")
    return _write(templates, folder, module=module, class_name=class_name)


def _write(templates: dict[str, str], folder: Path, **values: str) -> list[Path]:
    paths = [folder / name for name in templates]
    if taken := [str(path) for path in paths if path.exists()]:
        raise UserError(
            f"{', '.join(taken)} would be overwritten, so nothing was written. Choose another name or --out."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, template in zip(paths, templates.values(), strict=True):
            text = (importlib.resources.files(__package__) / "templates" / f"{template}.txt").read_text(
                encoding="utf-8"
            )
            with path.open("x", encoding="utf-8") as file:
                file.write(Template(text).substitute(values))
    except OSError as error:
        raise UserError(f"cannot write in {folder}: {error.strerror}. Name another folder with --out.") from None
    return paths
