"""Sends classes to another interpreter."""

import io
from typing import Any, cast

import backtrader as bt
import cloudpickle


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
