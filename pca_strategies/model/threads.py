"""Keeps BLAS to one thread, which is faster on matrices this small and gives the same digits everywhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


@cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Like `threadpool_limits(1)`, but cheap enough to enter on every bar."""
    threaded = [(library, threads) for library in _libraries() if (threads := library.get_num_threads()) != 1]
    for library, _ in threaded:
        library.set_num_threads(1)
    try:
        yield
    finally:
        for library, threads in threaded:
            library.set_num_threads(threads)
