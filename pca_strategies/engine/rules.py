"""An account's rules, with the defaults that depend on its bars filled in."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..config.settings import ExecutionSettings, Fill
from ..costs.model import Cost, CostModel
from ..data.frequency import Frequency

_LONGEST_HALT_DAYS = 63


@dataclass(frozen=True)
class Rules:
    """How orders are filled, what they cost, and when a holding is given up.

    Attributes:
        cash, fill, delist_after, delisting_return: as in `ExecutionSettings`.
        longest_halt: a symbol that goes this many bars without a price is gone, even if it trades again.
        periods_per_year: for annualising.
    """

    cash: float
    fill: Fill
    delist_after: int
    delisting_return: float
    longest_halt: int
    costs: CostModel
    periods_per_year: float

    @classmethod
    def of(
        cls,
        execution: ExecutionSettings,
        frequency: Frequency,
        periods_per_year: float | None = None,
        own_costs: Sequence[Cost] = (),
    ) -> "Rules":
        """On weekly and slower bars, a bar's delay would be a week or a month, so the default is no delay."""
        return cls(
            execution.cash,
            execution.fill or ("same_close" if frequency.is_slow else "next_close"),
            execution.delist_after or frequency.max_gap + 1,
            execution.delisting_return,
            frequency.bars(_LONGEST_HALT_DAYS, least=2),
            CostModel.of(execution, own_costs),
            periods_per_year or frequency.bars_per_year,
        )

    @property
    def lag(self) -> int:
        """The bars from a decision to the first close-to-close return that it earns whole."""
        return 1 if self.fill == "same_close" else 2
