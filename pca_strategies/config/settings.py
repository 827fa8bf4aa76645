"""The settings of the model, the portfolio and the execution, with their defaults and ranges."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from numbers import Integral, Real
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, ValidationInfo, field_validator

from ..errors import ConfigError, Key
from .plugins import Plugin
from .validation import ONE_OR_MANY, Settings

MAX_LOOKBACK = 10_000
MAX_GROSS = 1000

Fill = Literal["next_close", "next_open", "same_close"]
BasisPoints = Annotated[float, Field(ge=0, le=100_000)]


class WindowSettings(Settings):
    """How much of the past a strategy sees, and which symbols are in it."""

    section = "under `strategy`"

    lookback: int = Field(250, ge=3, le=MAX_LOOKBACK, description="Closes in the window, today's included.")
    min_coverage: float = Field(0.9, ge=0, le=1, description="The share of closes that must be real.")
    max_gap: int | None = Field(
        None, ge=0, description="Bars that a symbol stays eligible without a price. By default 4 daily ones."
    )
    max_move: float = Field(
        3.0, gt=1, allow_inf_nan=True, description="A move by more than this factor is taken for a bad tick."
    )
    min_price: float | None = Field(None, ge=0, description="The lowest unadjusted close that is eligible.")
    min_dollar_volume: float | None = Field(None, ge=0, description="The same for money traded on a median day.")


class ModelSettings(Settings):
    """The factor model that is fitted to each window."""

    section = "under `strategy`"

    n_factors: int | float | Literal["marchenko_pastur"] = Field(
        5, description="A count of components, a share of variance to explain, or marchenko_pastur."
    )
    matrix: Literal["covariance", "correlation"] = Field("covariance", description="What is decomposed.")

    @field_validator("n_factors", mode="before")
    @classmethod
    def _count_share_or_rule(cls, given: Any) -> Any:
        if isinstance(given, Real):
            number = float(given)
            if 0 < number < 1:
                return number
            # 1.0 is refused: it could mean one component or all of the variance.
            if number.is_integer() and (number > 1 or (number == 1 and not isinstance(given, float))):
                return int(number)
        elif given == "marchenko_pastur":
            return given
        raise ValueError("must be a count such as 5, a share below 1 such as 0.95, or marchenko_pastur")

    @property
    def components(self) -> int:
        """How many components the analyzers follow unless they are told."""
        return self.n_factors if isinstance(self.n_factors, int) else 5


class TradingSettings(Settings):
    """When and how far any strategy's weights are traded."""

    rebalance: int | Literal["weekly", "monthly"] = Field(1, description="Bars between decisions, or a period.")
    max_weight: float | None = Field(None, gt=0, description="The cap on one name. What it cuts stays in cash.")
    cash_buffer: float = Field(0.0, ge=0, lt=1, description="The share of equity that is not put to work.")

    @field_validator("rebalance", mode="before")
    @classmethod
    def _bars_or_period(cls, given: Any) -> Any:
        if given == "daily":
            return 1
        if given in ("weekly", "monthly") or (isinstance(given, Integral) and int(given) >= 1):
            return given
        raise ValueError("must be a whole number of bars from 1 up, daily, weekly or monthly")


class SignalSettings(Settings):
    """What is done to any strategy's scores."""

    direction: Literal[1, -1] = Field(1, description="-1 reverses the scores.")


class RankSettings(Settings):
    """How ranked scores become weights: select, weigh, neutralize."""

    top_n: int = Field(50, ge=1, description="Places on each side.")
    gross: float = Field(1.0, gt=0, le=MAX_GROSS, description="Long plus short weights, as a multiple of equity.")
    sides: Literal["both", "long", "short"] = Field("both", description="One side takes the whole gross.")
    weighting: Literal["equal", "rank", "score", "inverse_volatility"] = Field(
        "equal", description="How a side's weight is shared out."
    )
    exit_n: int | Literal["all"] | None = Field(None, description="A pick stays while within this rank of its end.")
    min_score: float | None = Field(None, description="A new long needs this score, and a new short its negative.")
    exit_score: float | tuple[float, float] | None = Field(
        None, description="The same for staying, or a pair for longs and shorts. By default min_score."
    )
    neutralize: int = Field(0, ge=0, description="Hedge the picks against this many components.")

    @field_validator("exit_n", "exit_score", mode="wrap")
    @classmethod
    def _one_message(cls, given: Any, validate: Any, info: ValidationInfo) -> Any:
        try:
            return validate(given)
        except ValidationError:
            forms = "a whole number or all" if info.field_name == "exit_n" else "a number, or a pair of numbers"
            raise ValueError(f"must be {forms}") from None

    def check(self) -> Self:
        """Raise a ConfigError if the rules contradict each other. Only a strategy's whole set can be checked."""
        if isinstance(self.exit_n, int) and self.exit_n < self.top_n:
            raise ConfigError(f"must be at least top_n, which is {self.top_n}.", ("portfolio", "exit_n"))
        if self.neutralize and self.sides != "both":
            raise ConfigError("needs sides: both. Remove one of the two settings.", ("portfolio", "neutralize"))
        if self.neutralize >= 2 * self.top_n - 1:
            problem = f"{2 * self.top_n} picks cannot hedge {self.neutralize} components. Lower it, or raise top_n."
            raise ConfigError(problem, ("portfolio", "neutralize"))
        return self


class PortfolioSettings(RankSettings, SignalSettings, TradingSettings):
    """How scores become weights, and when those are traded."""

    section = "under `portfolio`"

    method: Plugin = Field(Plugin.model_construct(name="rank"), description="rank, or a Constructor as file.py:Class.")


@dataclass(frozen=True)
class StrategySettings:
    """Each part's own settings. Users give them as flat keys, which are a strategy's Backtrader params."""

    window: WindowSettings
    model: ModelSettings
    signal: SignalSettings
    rank: RankSettings
    trading: TradingSettings

    @classmethod
    def expand(cls, flat: Mapping[str, Any], groups: Collection[type[Settings]], key: Key = ()) -> "StrategySettings":
        """Take the `groups` from `flat`, which is at `key` in a config. The others have their defaults."""
        parts: list[Any] = [
            group.pick(flat, key) if group in groups else _defaults(group)
            for group in (WindowSettings, ModelSettings, SignalSettings, RankSettings, TradingSettings)
        ]
        settings = cls(*parts)
        lookback, n_factors = settings.window.lookback, settings.model.n_factors
        if isinstance(n_factors, int) and n_factors > lookback - 2:
            problem = f"a lookback of {lookback} holds at most {lookback - 2} factors, not {n_factors}."
            raise ConfigError(f"{problem} Lower n_factors or raise lookback.", (*key, "n_factors"))
        settings.rank.check()
        return settings

    def flat(self) -> dict[str, Any]:
        """All of them by their keys again."""
        return {key: value for part in vars(self).values() for key, value in vars(part).items()}


OF_ANY_STRATEGY = (WindowSettings, ModelSettings)
OF_WEIGHTS = (*OF_ANY_STRATEGY, TradingSettings)
OF_SCORES = (*OF_WEIGHTS, SignalSettings, RankSettings)


def defaults_of(groups: Collection[type[Settings]]) -> dict[str, Any]:
    """The flat keys of `groups`, in the form that Backtrader's `params` takes."""
    return {key: value for group in groups for key, value in group.defaults().items()}


@cache
def _defaults(group: type[Settings]) -> Settings:
    return group.model_construct()


class ExecutionSettings(Settings):
    """How orders are filled and what they cost."""

    section = "under `execution`"

    engine: Literal["panel", "feeds"] = Field("panel", description="What carries the prices and the orders.")
    fill: Fill | None = Field(
        None, description="Where an order is filled. By default next_close, and same_close on weekly and slower bars."
    )
    commission_bps: BasisPoints = Field(1.0, description="Basis points of the value traded.")
    slippage_bps: BasisPoints = Field(4.0, description="Basis points of the value traded.")
    borrow_bps: BasisPoints = Field(50.0, description="Basis points a year of the short market value.")
    margin_bps: BasisPoints = Field(150.0, description="Basis points a year of borrowed cash.")
    costs: Annotated[list[Plugin], ONE_OR_MANY] = Field([], description="Costs of your own, each as file.py:Class.")
    cash: float = Field(1_000_000.0, gt=0, le=1e18, description="Starting equity.")
    delist_after: int | None = Field(
        None, ge=1, description="Bars without a price after which a holding is closed. By default 5 daily ones."
    )
    delisting_return: float = Field(0.0, ge=-1, le=100, description="The return booked when that happens.")
