"""Tells whether a class from a script or a notebook has changed. It has no file of its own to compare."""

import dis
import inspect
import types
from contextlib import suppress
from typing import Any

import joblib


def digest_class(plugin: type) -> tuple[str, set[str]]:
    """A hash of its code, its attributes and whatever of its own module they name; and the modules that they use."""
    seen: dict[int, object] = {}
    modules = {plugin.__module__}

    def essence(value: Any) -> object:
        if isinstance(value, property):
            value = value.fget
        elif callable(value) or isinstance(value, classmethod):
            value = inspect.unwrap(getattr(value, "__func__", value))
        if isinstance(value, types.CodeType):
            modules.update(step.argval for step in dis.get_instructions(value) if step.opname == "IMPORT_NAME")
            return value.co_code, value.co_names, [essence(constant) for constant in value.co_consts]
        if isinstance(value, type | types.FunctionType | types.ModuleType):
            if id(value) in seen or getattr(value, "__module__", None) != plugin.__module__:
                modules.add(value.__name__ if isinstance(value, types.ModuleType) else value.__module__)
                return value.__name__
            seen[id(value)] = value
            return [essence(part) for part in (_of_class(value) if isinstance(value, type) else _of_function(value))]
        if isinstance(value, list | tuple | dict) and id(value) not in seen:
            seen[id(value)] = value
            return [essence(item) for item in (value.items() if isinstance(value, dict) else value)]
        with suppress(Exception):  # a lock or an open file cannot be hashed, and is no part of the logic
            return joblib.hash(sorted(map(repr, value)) if isinstance(value, frozenset) else value)
        return type(value).__name__

    return str(joblib.hash(repr(essence(plugin)))), set(filter(None, modules))


def _of_class(plugin: type) -> list[object]:
    # Backtrader adds classes of its own, under ever new names. One holds the params, which are in the config.
    own = [x for x in vars(plugin).items() if not str(getattr(x[1], "__module__", "")).startswith("backtrader.")]
    return [*plugin.__bases__, *(pair for pair in own if not pair[0].startswith("__") or callable(pair[1]))]


def _of_function(function: Any) -> list[object]:
    def names(code: types.CodeType) -> set[str]:
        return {*code.co_names}.union(*(names(inner) for inner in code.co_consts if isinstance(inner, types.CodeType)))

    named = [function.__globals__[name] for name in sorted(names(function.__code__) & function.__globals__.keys())]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, *named, *enclosed]
