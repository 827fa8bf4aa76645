"""A universe's figures in plain sentences, and what a reader should know before trusting them."""

from ..config.settings import Fill
from ..data.frequency import Frequency
from ..statistics.luck import FEWEST_RETURNS, Gain
from .summary import Summary

_SPACING_SLACK = 1.25
_TOO_GOOD = 8.0
_HEAVY_VOLUME_SHARE = 0.1


def verdict_for(summary: Summary) -> str:
    """Whether it made money before and after costs, whether either differs from luck, and what that rests on."""
    trading, skill = summary.trading, summary.skill
    if not trading.traded_value:
        return "No order was filled, so there is nothing to judge."
    if summary.days < FEWEST_RETURNS:
        made = f"After costs it made {trading.after.total_return:+.1%}, in too few bars to judge."
        return " ".join([made, *summary.faults.sentences()])
    before, after = (Gain(curve.total_return, curve.sharpe_t_stat) for curve in (trading.before, trading.after))
    sentences = [f"Before costs it {before}. After costs it {after}."]
    if skill.market_adjusted:
        sentences = [
            f"Before costs it {before.amount}, and after them it {after.amount}.",
            f"It had a beta of {summary.regression.beta:.2f} to the market, whose return is not skill.",
            f"Less that, before costs it {skill.before_costs}. After costs it {skill.after_costs}.",
        ]
    sentences += summary.faults.sentences()
    if summary.data.may_lack_dividends:
        sentences.append("The closes may lack dividends.")
    return " ".join(sentences)


def warnings_for(summary: Summary, frequency: Frequency) -> list[str]:
    """Plain sentences, the weightiest first."""
    warnings = []
    if summary.ruined_on:
        warnings.append(f"Ruined on {summary.ruined_on}: equity fell to zero or less, and trading stopped.")
    warnings += [*summary.data.warnings(), *setting_warnings(summary.fill, summary.periods_per_year, frequency)]
    if (sharpe := summary.trading.before.sharpe) > _TOO_GOOD and summary.days >= FEWEST_RETURNS:
        warnings.append(
            f"A Sharpe ratio of {sharpe:.0f} before costs is too good to be true. Look for stale prices, or for the "
            "future in something that the strategy reads."
        )
    if (share := summary.volume_shares["volume_share_p99"]) > _HEAVY_VOLUME_SHARE:
        warnings.append(
            f"One trade in 100 is over {share:.0%} of its day's volume, and would cost more than is charged."
        )
    return warnings + summary.faults.warnings()


def setting_warnings(fill: Fill, periods_per_year: float, frequency: Frequency) -> list[str]:
    """Where the settings flatter a result, or disagree with the dates."""
    warnings = []
    if fill == "same_close":
        warnings.append(
            "Orders are filled at the very close that made the signal (fill: same_close), as in most papers. "
            "A real account can only come near that."
        )
    if not 1 / _SPACING_SLACK < frequency.bars_per_year / periods_per_year < _SPACING_SLACK:
        warnings.append(
            f"There are about {frequency.bars_per_year:.0f} bars a year, but yearly figures use the periods_per_year "
            f"that is set, {periods_per_year:g}. Remove it to follow the dates."
        )
    return warnings
