"""A signal with no Backtrader in it, and the strategy that carries one."""

import inspect
from abc import ABC, abstractmethod
from typing import Any

from ..errors import StrategyError
from ..universe.window import Window
from .base import RankingStrategy


class Signal(ABC):
    """Subclass this and write `score`. The keywords of its `__init__` are its settings in a config.

    A `RankingStrategy` is a signal too, whose settings are Backtrader params.
    """

    @abstractmethod
    def score(self, window: Window) -> Any:
        """(eligible,) one number for each of `window.symbols`. High is bought, and NaN leaves a symbol out."""


Signal.register(RankingStrategy)


def strategy_of(signal: type[Signal]) -> type[RankingStrategy]:
    """A strategy that scores with `signal`, and has its keywords as params."""
    keywords = inspect.signature(signal).parameters.values()
    if required := [keyword.name for keyword in keywords if keyword.default is keyword.empty]:
        raise StrategyError(f"{signal.__name__}.__init__ needs a default for '{required[0]}'.")
    defaults = {keyword.name: keyword.default for keyword in keywords}

    class Carrying(RankingStrategy):
        params = defaults

        def start(self) -> None:
            self.score = signal(**{name: getattr(self.p, name) for name in defaults}).score  # type: ignore[method-assign]

    Carrying.__name__ = signal.__name__
    return Carrying
