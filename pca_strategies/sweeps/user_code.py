"""The user's strategies as they were when a sweep began, in a form that another process or machine can run."""

import hashlib
import inspect
import io
import modulefinder
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import backtrader as bt
import cloudpickle

from ..config.run import GIVEN_CLASSES
from ..research.plugins import PINNED_SOURCES, plugin_file


@dataclass(frozen=True)
class UserCode:
    """Nothing that is installed is included.

    Attributes:
        files: the text of each file that a config names, by its absolute path.
        modules: the files beside them that they import, and the modules of importable strategies, by relative path.
        classes: those that a Python caller put in the config, by name.
    """

    files: dict[str, bytes] = field(default_factory=dict)
    modules: dict[str, bytes] = field(default_factory=dict)
    classes: dict[str, type] = field(default_factory=dict)

    @classmethod
    def of(cls, strategies: Mapping[str, type]) -> "UserCode":
        """Take a copy of what `strategies`, which are by name, are made of."""
        code = cls(classes={name: plugin for name, plugin in strategies.items() if name in GIVEN_CLASSES})
        for name, plugin in strategies.items():
            module = name.rpartition(":")[0]
            if file := plugin_file(name):
                code.files[file] = Path(file).read_bytes()
                code.modules.update(_imported(Path(file).parent, script=file))
            elif module != "__main__" and _is_users(file := getattr(sys.modules.get(module), "__file__", None)):
                depth = plugin.__module__.count(".") + (Path(str(file)).stem == "__init__")
                code.modules.update(_imported(Path(str(file)).parents[depth], module=module))
        return code

    def hashes(self) -> dict[str, str]:
        """These change when the code does."""
        texts = self.files | self.modules | {name: _methods(plugin) for name, plugin in self.classes.items()}
        return {name: hashlib.sha256(text).hexdigest() for name, text in texts.items()}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Make the names in a plan mean this code, whatever has become of the files."""
        GIVEN_CLASSES.update(self.classes)
        token = PINNED_SOURCES.set(self.files)
        try:
            yield
        finally:
            PINNED_SOURCES.reset(token)


def _is_users(file: str | None) -> bool:
    homes = Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1]
    return file is not None and not {*homes} & {*Path(file).parents} and "-packages" not in file


def _imported(root: Path, script: str | None = None, module: str | None = None) -> dict[str, bytes]:
    """The files under `root` that a script or a module imports, directly or not, and that module's own."""
    finder = modulefinder.ModuleFinder([str(root)], excludes=[__name__.partition(".")[0]])
    with suppress(ImportError, SyntaxError, AttributeError):  # it cannot follow a package that has no __init__.py
        finder.run_script(script) if script else finder.import_hook(str(module))
    found = [Path(file) for name, x in finder.modules.items() if name != "__main__" and (file := vars(x)["__file__"])]
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in found}


def _methods(plugin: type) -> bytes:
    """The text of a class's methods. That of a whole class cannot be had in a notebook."""
    own = [base for base in plugin.__mro__ if base.__module__ == plugin.__module__]
    texts = []
    for method in (member for base in own for member in vars(base).values() if inspect.isfunction(member)):
        with suppress(OSError):
            texts.append(inspect.getsource(method))
    return "".join(texts).encode()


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
