"""Tells whether a class from a script or a notebook has changed. It has no file of its own to compare."""

import dis
import functools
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
        if isinstance(value, types.CodeType):
            modules.update(step.argval for step in dis.get_instructions(value) if step.opname == "IMPORT_NAME")
        if (parts := _parts(value, plugin.__module__)) is not None:
            if id(value) in seen and not isinstance(value, tuple):  # equal tuples may or may not be one object
                return "met before"
            seen[id(value)] = value
            return [essence(part) for part in parts]
        if isinstance(value, type | types.FunctionType | types.ModuleType):
            modules.add(value.__name__ if isinstance(value, types.ModuleType) else value.__module__)
            return value.__name__
        with suppress(Exception):  # a lock or an open file cannot be hashed, and is no part of the logic
            return joblib.hash(sorted(map(repr, value)) if isinstance(value, frozenset) else value)
        return type(value).__name__

    return str(joblib.hash(repr(essence(plugin)))), set(filter(None, modules))


def _parts(value: Any, home: str) -> list[object] | None:
    """What `value` is made of, or None if it is plain data, or code from outside the module `home`."""
    match value:
        case types.CodeType():
            return [value.co_code, *value.co_names, *value.co_consts]
        case types.FunctionType() if value.__module__ == home:
            named = [value.__globals__[name] for name in sorted(_names(value.__code__) & value.__globals__.keys())]
            enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
            return [value.__code__, value.__defaults__, value.__kwdefaults__, *named, *enclosed]
        case type() if value.__module__ == home:
            return [*value.__bases__, *(part for member in vars(value).items() if _is_own(*member) for part in member)]
        case list() | tuple() | dict():
            return [*value.keys(), *value.values()] if isinstance(value, dict) else list(value)
        case functools.partial():
            return [value.func, value.args, value.keywords]
        case types.MethodType():
            return [value.__func__, value.__self__]
    if type(value).__module__ == home:
        return [type(value), getattr(value, "__dict__", None)]
    # A property, a static method or a decorator's wrapper.
    inner = [inspect.getattr_static(value, name, None) for name in ("func", "__wrapped__")]
    inner += [value.fget] if isinstance(value, property) else []
    inner += [value.__func__] if isinstance(value, staticmethod | classmethod) else []
    return [part for part in inner if isinstance(part, types.FunctionType)] or None


def _is_own(name: str, member: object) -> bool:
    """Backtrader adds classes under ever new names. One holds the params, which are in the config."""
    is_added = str(getattr(member, "__module__", "")).startswith("backtrader.")
    return not is_added and (not name.startswith("__") or callable(member))


def _names(code: types.CodeType) -> set[str]:
    return {*code.co_names}.union(*(_names(inner) for inner in code.co_consts if isinstance(inner, types.CodeType)))
