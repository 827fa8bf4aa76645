"""All the costs of one account."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..config.settings import ExecutionSettings
from .holding import BorrowFee, HoldingCost, Holdings, MarginInterest
from .trading import Proportional, Trades, TradingCost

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
    def of(cls, execution: ExecutionSettings, own: Sequence[Cost] = ()) -> "CostModel":
        """The costs that `execution` gives in basis points, and the user's `own`."""
        commission = Proportional("commission", execution.commission_bps * _BASIS_POINT)
        slippage = Proportional("slippage", execution.slippage_bps * _BASIS_POINT)
        holding = BorrowFee(execution.borrow_bps * _BASIS_POINT), MarginInterest(execution.margin_bps * _BASIS_POINT)
        every = commission, slippage, *holding, *own
        return cls([x for x in every if isinstance(x, TradingCost)], [x for x in every if isinstance(x, HoldingCost)])

    @property
    def names(self) -> list[str]:
        """Of every cost, those of trading first."""
        return [cost.name for cost in self.trading] + [cost.name for cost in self.holding]

    @property
    def flat_rate(self) -> float:
        """The part of the trading costs that is a fixed fraction of the value traded."""
        return sum(cost.rate for cost in self.trading if isinstance(cost, Proportional))

    def of_trades(self, trades: Trades) -> Charges:
        """What one bar's fills pay."""
        if not self.trading or not len(trades.columns):
            return NO_CHARGES
        return Charges.of({cost.name: cost.charge(trades) for cost in self.trading})

    def of_holdings(self, holdings: Holdings) -> Charges:
        """What the positions pay from one close to the next."""
        return Charges.of({cost.name: cost.charge(holdings) for cost in self.holding})
