"""All the costs of one account."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..config.settings import ExecutionSettings
from ..data.prices import RateTable
from .holding import BorrowFee, HoldingCost, Holdings, MarginInterest
from .rates import Rate
from .trading import Impact, Proportional, Trades, TradingCost

Cost = TradingCost | HoldingCost

_BASIS_POINT = 1e-4


class Charges(NamedTuple):
    """Money paid, by the name of the cost: for each fill or each symbol, and in all."""

    amounts: Mapping[str, Floats]
    totals: Mapping[str, float]
    total: float

    @classmethod
    def of(cls, amounts: Mapping[str, Floats]) -> "Charges":
        """`amounts` with their sums."""
        totals = {name: float(np.add.reduce(each)) for name, each in amounts.items()}
        return cls(amounts, totals, sum(totals.values()))

    def each(self, count: int) -> Floats:
        """(count,) what each fill or symbol paid, of all costs together."""
        return sum(self.amounts.values(), np.zeros(count))


NO_CHARGES = Charges({}, {}, 0.0)


@dataclass(frozen=True)
class CostModel:
    """With no costs in it, everything is free."""

    trading: Sequence[TradingCost] = ()
    holding: Sequence[HoldingCost] = ()

    @classmethod
    def of(cls, execution: ExecutionSettings, tables: Mapping[str, RateTable], own: Sequence[Cost] = ()) -> "CostModel":
        """The costs that `execution` gives, with the `tables` of those of its keys that name files, and the user's."""

        def rate(key: str) -> Rate:
            return tables[key] if key in tables else float(getattr(execution, key)) * _BASIS_POINT

        every = [
            Proportional("commission", rate("commission_bps")),
            Proportional("slippage", rate("slippage_bps")),
            Impact(execution.impact or 0.0),
            BorrowFee(rate("borrow_bps")),
            MarginInterest(execution.margin_bps * _BASIS_POINT),
            *own,
        ]
        return cls([x for x in every if isinstance(x, TradingCost)], [x for x in every if isinstance(x, HoldingCost)])

    @property
    def names(self) -> list[str]:
        """Of every cost, those of trading first."""
        return [cost.name for cost in self.trading] + [cost.name for cost in self.holding]

    @property
    def flat_rate(self) -> float:
        """The part of the trading costs that is a fixed fraction of the value traded."""
        return sum(
            cost.rate for cost in self.trading if isinstance(cost, Proportional) and isinstance(cost.rate, float)
        )

    def of_trades(self, trades: Trades) -> Charges:
        """What one bar's fills pay."""
        if not len(trades.columns):
            return NO_CHARGES
        return Charges.of({cost.name: cost.charge(trades) for cost in self.trading})

    def of_holdings(self, holdings: Holdings) -> Charges:
        """What the positions pay from one close to the next."""
        return Charges.of({cost.name: cost.charge(holdings) for cost in self.holding})
