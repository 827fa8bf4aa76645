"""The user's own modules, which a strategy's file may import as a script imports the files beside it."""

import modulefinder
import sys
from contextlib import suppress
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, FileFinder, SourceFileLoader
from pathlib import Path
from types import CodeType

_loaded: dict[str, tuple[Path, bytes]] = {}  # what each module's file held when we last let it be imported
_folders: set[str] = set()  # those that we have put on sys.path


class _FromSource(SourceFileLoader):
    """Python's cached bytecode takes an edit within the same second, of the same length, for no edit."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


_LOADERS = (ExtensionFileLoader, EXTENSION_SUFFIXES), (_FromSource, [".py"])


def imported_from(root: Path, script: Path | None = None, module: str = "") -> dict[str, Path]:
    """The files under `root` that a script or a module imports, directly or not, by module name."""
    finder = modulefinder.ModuleFinder([str(root)], excludes=[__name__.partition(".")[0]])
    with suppress(ImportError, SyntaxError, AttributeError):  # it cannot follow a package that has no __init__.py
        finder.run_script(str(script)) if script else finder.import_hook(module)
    files = {name: vars(found)["__file__"] for name, found in finder.modules.items() if name != "__main__"}
    return {name: Path(file) for name, file in files.items() if file}


def make_importable(script: Path) -> None:
    """Let `script` import the modules beside it as they are now: not older copies, nor another folder's."""
    folder = str(script.parent)
    if folder in _folders or folder not in sys.path:
        _folders.add(folder)
        theirs = [entry for entry in sys.path if entry not in _folders]
        sys.path[:] = [*theirs, folder, *(entry for entry in sys.path if entry in _folders - {folder})]
    now = {name: (path, path.read_bytes()) for name, path in imported_from(script.parent, script).items()}
    if any(_loaded.get(name, held) != held for name, held in now.items()):
        while _loaded:  # any of the others may have imported one that changed
            sys.modules.pop(_loaded.popitem()[0], None)
    for parent in {folder, *(str(path.parent) for path, _ in now.values())}:
        sys.path_importer_cache[parent] = FileFinder(parent, *_LOADERS)
    _loaded.update(now)
