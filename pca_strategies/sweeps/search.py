"""A sweep's trials, every one of them checked before any prices are read."""

import itertools
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from .. import progress
from ..config.document import Document
from ..config.grid import with_values
from ..config.run import Plugin, StrategyPlugin
from ..config.settings import ExecutionSettings, ModelSettings, PortfolioSettings
from ..config.yaml_text import as_stored
from ..data.frequency import Frequency
from ..research.plan import Plan, anchored_plugin, make_plan, plain, plan_strategy
from ..research.plugins import load_plugin
from ..strategies.base import RankingStrategy
from ..strategies.shared_work import window_key
from .walk_forward import WalkRules

_SECTIONS: dict[str, Any] = {"strategy": StrategyPlugin, "portfolio": PortfolioSettings, "execution": ExecutionSettings}


@dataclass(frozen=True)
class Family:
    """Trials on one universe that can share one fit a bar.

    Attributes:
        model, reserved: the widest `n_factors`, and the most components to hedge, of any of them.
        trials: their numbers.
    """

    universe: str
    model: ModelSettings
    reserved: int
    trials: list[int]


class Search:
    """Trials are numbered from 1: through the whole grid on the first universe, then on the next.

    Attributes:
        first: the plan of the first trial.
        strategies: each class in the grid, by the name that a plan has for it.
        has_ordinary: whether any trial is of an ordinary strategy.
    """

    def __init__(self, document: Document) -> None:
        config, self.grid = document.sweep_config()
        with document.locating_trial(self.grid, 0):
            self.first = make_plan(document, config)
        self._config = self.first.config.model_copy(update={"sweep": None, "analyzers": []})
        self._sections = {name: getattr(config, name).model_dump(exclude_unset=True) for name in _SECTIONS}
        self._sections["strategy"] = dict(config.strategy)
        self._folder = document.folder
        self._names: dict[str, str] = {}
        self.strategies: dict[str, Any] = {}
        self.universes = list(config.universes)
        self.size = self.grid.size * len(self.universes)
        self.has_ordinary = False
        self._by_fill: dict[object, int] = {}
        self.families = self._check_all(document)

    def numbers_on(self, universe: str) -> range:
        """The numbers of the trials on `universe`, in the grid's order."""
        before = self.universes.index(universe) * self.grid.size
        return range(before + 1, before + self.grid.size + 1)

    def one_of_each_fill(self, universe: str) -> list[int]:
        """Trials on `universe` that between them have every way of filling orders that the grid has."""
        return [self.numbers_on(universe)[combination] for combination in self._by_fill.values()]

    def values_of(self, trial: int) -> dict[str, Any]:
        """The swept settings of that trial."""
        return self.grid[(trial - 1) % self.grid.size]

    def plan_of(self, trial: int) -> Plan:
        """What `run` would plan for that trial, less the analyzers."""
        sections = with_values(self._sections, self.values_of(trial))
        config = self._config.model_copy(update={key: _SECTIONS[key].parse(x, (key,)) for key, x in sections.items()})
        if (given := config.strategy.name) not in self._names:
            self._names[given] = name = anchored_plugin(given, self._folder)
            self.strategies[name] = load_plugin("strategies", name, ("strategy", "name"))
        return plan_strategy(config, self._names[given], self.strategies[self._names[given]])

    def _check_all(self, document: Document) -> list[Family]:
        # Each value is first tried alone, so that a bad one is found at once wherever in the grid it is.
        lengths = [len(values) for values in self.grid.axes.values()]
        strides = itertools.accumulate(lengths, lambda stride, length: stride // length, initial=self.grid.size)
        alone = [x for whole, stride in itertools.pairwise(strides) for x in range(0, whole, stride)]
        alike: dict[object, list[int]] = defaultdict(list)
        widest: dict[object, tuple[ModelSettings, int]] = {}
        for done, combination in enumerate(dict.fromkeys([*alone, *range(self.grid.size)])):
            progress.report("Checking the grid", done, self.grid.size)
            with document.locating_trial(self.grid, combination):
                plan = self.plan_of(combination + 1)
            ranks = issubclass(self.strategies[plan.strategy.name], RankingStrategy)
            key, hedged = window_key(plan.model), plan.strategy.params["neutralize"] if ranks else 0
            model, reserved = widest.get(key, (plan.model, 0))
            widest[key] = max(model, plan.model, key=lambda one: one.n_factors), max(reserved, hedged)
            alike[key].append(combination)
            self._by_fill[type(plan.kind), plan.config.execution.fill] = combination
            self.has_ordinary |= plan.kind.reads_feeds
        return [
            Family(universe, *widest[key], [self.numbers_on(universe)[at] for at in sorted(combinations)])
            for universe in self.universes
            for key, combinations in alike.items()
        ]

    def resolved_config(self, frequencies: Collection[Frequency] = ()) -> dict[str, Any]:
        """Plain values that give the same sweep from any folder, as `load_run` will read them."""
        first = self.first if self.has_ordinary else self.first.with_defaults_for(frequencies)
        resolved, axes, walk = first.resolved_config(), dict(self.grid.axes), self._config.walk_forward
        if len(set(frequencies)) == 1:
            walk = walk.model_copy(update=vars(WalkRules.of(walk, next(iter(frequencies)))))
        if "strategy.name" in axes:  # one strategy's defaults must not become another's settings
            axes["strategy.name"] = [self._names[Plugin.parse(name).name] for name in axes["strategy.name"]]
            resolved["strategy"] = plain(self._config.strategy.params) | {"name": self.first.strategy.name}
            resolved["portfolio"] = self._sections["portfolio"]
        resolved |= {"sweep": plain(axes), "walk_forward": walk.model_dump()}
        return as_stored(resolved)
