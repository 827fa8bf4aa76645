"""Keeps BLAS to one thread, which is faster on matrices this small and gives the same digits everywhere."""

from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


@cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class OneBlasThread:
    """Like `threadpool_limits(1)`, but cheap enough to enter on every bar."""

    def __enter__(self) -> None:
        self._threaded = [(library, count) for library in _libraries() if (count := library.get_num_threads()) != 1]
        for library, _ in self._threaded:
            library.set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        for library, count in self._threaded:
            library.set_num_threads(count)
