"""The user's strategies as they were when a sweep began, in a form that another process or machine can run."""

import hashlib
import importlib.util
import io
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import backtrader as bt
import cloudpickle

from ..config.run import GIVEN_CLASSES
from ..research.neighbours import imported_from
from ..research.plugins import PINNED_SOURCES, plugin_file
from .class_digest import digest_class


@dataclass(frozen=True)
class UserCode:
    """Nothing that is installed is included.

    Attributes:
        files: the text of each file that a config names, by its absolute path.
        modules: the files beside them that they import, and the modules of importable strategies, by relative path.
        classes: those that a Python caller put in the config, by name.
        hashes: of each file by its absolute path, and of each class.
    """

    files: dict[str, bytes] = field(default_factory=dict)
    modules: dict[str, bytes] = field(default_factory=dict)
    classes: dict[str, type] = field(default_factory=dict)
    hashes: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, strategies: Mapping[str, type]) -> "UserCode":
        """Take a copy of what `strategies`, which are by name, are made of."""
        code = cls()
        for name, plugin in strategies.items():
            if file := plugin_file(name):
                code.files[file] = code._read(Path(file))
                code._add_modules(Path(file).parent, imported_from(Path(file).parent, script=Path(file)))
                continue
            used = {plugin.__module__}
            if name in GIVEN_CLASSES:
                code.classes[name], (code.hashes[name], used) = plugin, digest_class(plugin)
            for module in sorted(used - {"__main__"}):
                if root := _users_root(module.partition(".")[0]):
                    code._add_modules(root, imported_from(root, module=module))
        return code

    def _read(self, path: Path) -> bytes:
        self.hashes[str(path)] = hashlib.sha256(text := path.read_bytes()).hexdigest()
        return text

    def _add_modules(self, root: Path, files: Mapping[str, Path]) -> None:
        self.modules.update({path.relative_to(root).as_posix(): self._read(path) for path in files.values()})

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Make the names in a plan mean this code, whatever has become of the files."""
        GIVEN_CLASSES.update(self.classes)
        token = PINNED_SOURCES.set(self.files)
        try:
            yield
        finally:
            PINNED_SOURCES.reset(token)


def _users_root(package: str) -> Path | None:
    """The folder from which a top-level module is imported, unless it is installed, or is Python's or ours."""
    with suppress(ValueError):  # a module that was made in memory
        spec = importlib.util.find_spec(package)
        ours = package in (*sys.stdlib_module_names, __name__.partition(".")[0])
        if spec and spec.origin and spec.has_location and not ours and "-packages" not in spec.origin:
            return Path(spec.origin).parents[bool(spec.submodule_search_locations)]
    return None


def pickled(value: object) -> bytes:
    """`value` for another interpreter, with any classes in it that were defined in a script or a notebook."""
    _Pickler(data := io.BytesIO()).dump(value)
    return data.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # Backtrader keeps a class's params in a class of its own module, which a new interpreter's has not.
        if type(value) is type and bt.metabase.AutoInfoClass in value.__mro__:
            return _params_class, (cast(Any, value)._getpairs(),)
        return super().reducer_override(value)


def _params_class(pairs: dict[str, Any]) -> Any:
    return bt.metabase.AutoInfoClass._derive("sent", pairs, [])
