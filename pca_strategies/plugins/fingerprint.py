"""Tells whether a class from a script or a notebook has changed. It has no file of its own to compare."""

import inspect
import secrets
import types
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import joblib

# What a wrapper, a method or a partial holds the real thing in.
_WRAPPED = ("__wrapped__", "__func__", "__self__", "fget", "func", "args", "keywords")


def fingerprint(plugin: type) -> tuple[str, set[str]]:
    """A hash of its source text and of all that it reaches in its own module; and the modules that it may import."""
    home, texts, modules = plugin.__module__, [], {plugin.__module__}
    waiting: list[Any] = [plugin]
    seen: dict[int, object] = {}
    while waiting:
        value = waiting.pop()
        if isinstance(value, types.CodeType):
            texts.append(_source(value))
            modules.update(_names(value))
        elif (parts := _parts(value, home)) is None:
            texts.append(_describe(value, modules))
        elif isinstance(value, tuple) or id(value) not in seen:  # equal tuples may or may not be one object
            seen[id(value)] = value
            waiting += parts
    return str(joblib.hash(repr(texts))), modules


def _source(code: types.CodeType) -> str:
    """Code that has no text, as from `exec`, cannot be vouched for, and so never equals any other."""
    with suppress(OSError):
        return inspect.getsource(code)
    return (
        "" if code.co_filename == "<string>" and code.co_name.startswith("__") else secrets.token_hex()
    )  # a dataclass's


def _parts(value: Any, home: str) -> list[object] | None:
    """What `value` is made of, or None if it is plain data, or code from outside the module `home`."""
    if isinstance(value, types.FunctionType) and value.__module__ == home:
        named = [value.__globals__[name] for name in sorted({*_names(value.__code__)} & value.__globals__.keys())]
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, *named, *enclosed]
    if isinstance(value, type) and value.__module__ == home:
        return [*value.__bases__, *(member for member in vars(value).items() if _is_own(*member))]
    if isinstance(value, list | tuple | dict):
        return list(value.items() if isinstance(value, dict) else value)
    if type(value).__module__ == home:
        return [type(value), getattr(value, "__dict__", None)]
    if isinstance(value, type | types.ModuleType) or not (callable(value) or hasattr(value, "__get__")):
        return None
    return [getattr(value, name) for name in _WRAPPED if hasattr(value, name)] or None


def _describe(value: Any, modules: set[str]) -> str:
    if isinstance(value, type | types.FunctionType | types.ModuleType):
        modules.add(value.__name__ if isinstance(value, types.ModuleType) else value.__module__ or "")
        return value.__name__
    with suppress(Exception):  # a lock or an open file cannot be hashed, and is no part of the logic
        return str(joblib.hash(sorted(map(repr, value)) if isinstance(value, frozenset) else value))
    return type(value).__name__


def _is_own(name: str, member: object) -> bool:
    """Backtrader adds classes under ever new names. One holds the params, which are in the config."""
    is_added = str(getattr(member, "__module__", "")).startswith("backtrader.")
    return not is_added and (not name.startswith("__") or callable(member))


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        yield from _names(inner) if isinstance(inner, types.CodeType) else ()
