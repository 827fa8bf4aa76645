"""A sweep's evidence in plain sentences."""

import math
from typing import Any

from ..config.grid import describe
from ..errors import some_of
from ..research.verdict import BEYOND_LUCK, outcome, universe_warnings
from .search import Search

CONFIDENT = 0.95
_FAR_BEYOND_LUCK = 3.0  # a t-statistic that chance passes about one time in 700
_COSTS = ("execution.commission_bps", "execution.slippage_bps", "execution.borrow_bps", "execution.delisting_return")

_HEADLINES = {
    "nothing": "There is no winner: every trial failed, was ruined, never traded or had too few common dates.",
    "loss": "Nothing here works: even the best trial has a Sharpe ratio of zero or less.",
    "luck": "The winner could well be luck.",
    "mixed": "The evidence is mixed: the winner may be luck.",
    "skill": "The winner is more than luck explains.",
}


def conclude(summary: dict[str, Any]) -> dict[str, Any]:
    """The `conclusion` in a word, the `verdict` in a sentence, and the `evidence` for it."""
    conclusion = _conclusion(summary)
    evidence = [] if conclusion == "nothing" else _evidence(summary)
    return {"conclusion": conclusion, "verdict": _HEADLINES[conclusion], "evidence": evidence}


def _conclusion(summary: dict[str, Any]) -> str:
    if summary["best_trial"] is None:
        return "nothing"
    if summary["best_sharpe"] <= 0:
        return "loss"
    walk, deflates_well = summary["walk_forward"], summary["deflated_sharpe"] >= CONFIDENT
    t_statistic = walk["sharpe_t_stat"] if walk and walk["total_return"] > 0 else -math.inf
    # Deflation takes all of the spread between trials for luck. Where they truly differ it denies a real winner,
    # so a walk-forward that is far beyond luck is enough by itself.
    if t_statistic >= _FAR_BEYOND_LUCK or (deflates_well and t_statistic >= BEYOND_LUCK):
        return "skill"
    return "mixed" if deflates_well or t_statistic >= BEYOND_LUCK else "luck"


def _evidence(summary: dict[str, Any]) -> list[str]:
    sentences = [
        f"The best of {summary['trials']:,} is trial {summary['best_trial']} ({describe(summary['best'])}), with a "
        f"Sharpe ratio of {summary['best_sharpe']:.2f} after costs from {summary['first_date']} to "
        f"{summary['last_date']}.",
        f"Luck alone would give the best about {summary['luck_threshold']:.2f}, so its deflated Sharpe ratio is "
        f"{summary['deflated_sharpe']:.2f}, where {CONFIDENT} would be convincing.",
    ]
    if not math.isnan(overfitting := summary["overfitting_probability"]):
        sentences.append(
            f"The probability of overfitting is {overfitting:.0%}: that often, the best on one half of the past is "
            "below the median on the other. Picking at random gives 50%."
        )
    if walk := summary["walk_forward"]:
        sentences.append(
            f"Choosing on the past alone, from {walk['first_date']}, "
            f"{outcome(walk['total_return'], walk['sharpe_t_stat']) if walk['total_return'] else 'stayed in cash'}. "
            f"The winner, picked with hindsight, made {walk['best_total_return']:+.1%} on those dates."
        )
    return sentences


def sweep_warnings(summary: dict[str, Any], search: Search, errors: list[tuple[int, str]]) -> list[str]:
    """What a reader should know before trusting the verdict. `errors` are those of the failed trials."""
    warnings = universe_warnings(summary)
    if errors:
        warnings.append(f"Trials that failed: {len(errors):,}. The first is trial {errors[0][0]}: {errors[0][1]}")
    if deaths := summary["lost_workers"]:
        trials = some_of(str(death["trial"]) for death in deaths)
        warnings.append(f"A worker died in trial {trials}, which was then run again. First, {deaths[0]['reason']}.")
    if summary["ruined"]:
        warnings.append(f"Trials that were ruined, and rank last: {summary['ruined']:,}.")
    if 2 * summary["days"] < summary["most_days"]:
        share = f"{summary['days']:,} of up to {summary['most_days']:,} days"
        warnings.append(f"The trials have only {share} in common. Leave out those that start latest.")
    if summary["best_trial"] and not summary["walk_forward"]:
        warnings.append(
            f"{summary['days']:,} common days are too few to walk forward. Give more, or lower walk_forward.train."
        )
    if costs := [key for key in _COSTS if len(search.grid.axes.get(key, ())) > 1]:
        warnings.append(f"The grid varies {some_of(costs)}. The kindest value wins, but it is not yours to choose.")
    if len(search.universes) > 1:
        warnings.append("Each universe is judged alone. Picking the best of them is a further search.")
    return warnings
