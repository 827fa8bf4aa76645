"""Lets slow work tell whoever is watching how far it has got, without knowing who that is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, int, int], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def report(task: str, done: int, total: int) -> None:
    """Say that `done` of the `total` steps of `task` are finished."""
    if watcher := _watcher.get():
        watcher(task, done, total)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Send this thread's reports to `watcher`."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)
