"""From scores to weights: select, weigh, neutralize. Arrays have shape (eligible,)."""

import numpy as np

from ..arrays import Floats, Indices
from ..config.settings import PortfolioSettings
from .window import Window

_NOTHING_LEFT = 1e-10  # of the gross, after hedging


def names_needed(rules: PortfolioSettings) -> int:
    """With fewer scores than this the target is flat. A threshold means that places may stay free."""
    if rules.min_score is not None and rules.min_score > 0:
        return 1
    return rules.top_n * (2 if rules.sides == "both" else 1)


def has_memory(rules: PortfolioSettings) -> bool:
    """Whether `select` needs to know the last picks."""
    return not (rules.exit_n is None and rules.min_score is None and rules.exit_score is None)


def select(scores: Floats, sides_before: Floats | None, rules: PortfolioSettings) -> tuple[Indices, Indices]:
    """The longs and the shorts, most extreme first. `sides_before` is +1, -1 or 0 for the last picks, if needed."""
    ascending = _ascending(scores)
    if len(ascending) < names_needed(rules):
        ascending = ascending[:0]
    ends = {
        1: ascending[: None if rules.sides != "short" else 0][::-1],
        -1: ascending[: None if rules.sides != "long" else 0],
    }
    if sides_before is None:
        return ends[1][: rules.top_n], ends[-1][: rules.top_n]

    exit_n = len(scores) if rules.exit_n == "all" else rules.exit_n or rules.top_n
    exit_score = rules.min_score if rules.exit_score is None else rules.exit_score
    exit_scores = exit_score if isinstance(exit_score, tuple) else (exit_score, exit_score)
    sides = np.zeros(len(scores))
    for (side, ranked), limit in zip(ends.items(), exit_scores, strict=True):
        near = _reaching(ranked[:exit_n], side * scores, limit)
        sides[near[sides_before[near] == side]] = side
    for side, ranked in ends.items():
        free = rules.top_n - np.count_nonzero(sides == side)
        sides[_reaching(ranked[sides[ranked] == 0], side * scores, rules.min_score)[:free]] = side
    return ends[1][sides[ends[1]] == 1], ends[-1][sides[ends[-1]] == -1]


def _ascending(scores: Floats) -> Indices:
    """The places of the scores that are not NaN, lowest first, with ties in symbol order."""
    order = scores.argsort()  # several times as fast as a stable sort, and the same unless there are ties
    ranked = scores[order]
    if np.count_nonzero(ranked[1:] > ranked[:-1]) == len(scores) - 1:
        return order
    return scores.argsort(kind="stable")[: len(scores) - np.count_nonzero(np.isnan(scores))]  # NaN sorts last


def cuts_a_tie(scores: Floats, longs: Indices, shorts: Indices) -> bool:
    """Whether a side's last pick has the same score as a symbol that is not on that side."""
    sides = (picks for picks in (longs, shorts) if len(picks))
    return any((scores == scores[x[-1]]).sum() > (scores[x] == scores[x[-1]]).sum() for x in sides)


def _reaching(names: Indices, scores: Floats, limit: float | None) -> Indices:
    return names if limit is None else names[scores[names] >= limit]


def weigh(longs: Indices, shorts: Indices, scores: Floats, window: Window, rules: PortfolioSettings) -> Floats:
    """Each side gets its share of the gross for each place that it has filled."""
    per_place = rules.gross / (rules.top_n * (2 if rules.sides == "both" else 1))
    weights = np.zeros(len(scores))
    for side, picks in ((1, longs), (-1, shorts)):
        weights[picks] = side * per_place
        if rules.weighting != "equal" and len(picks):
            sizes = _sizes(picks, scores, window, rules.weighting)
            if sizes.any():
                weights[picks] *= sizes / sizes.mean()
    return weights


def _sizes(picks: Indices, scores: Floats, window: Window, weighting: str) -> Floats:
    sizes: Floats
    if weighting == "rank":
        sizes = np.arange(len(picks), 0, -1, dtype=float)
    elif weighting == "score":
        sizes = np.abs(scores[picks] - np.nanmedian(scores))
    else:
        sizes = 1 / np.maximum(window.returns_of(picks).std(axis=0), np.finfo(float).eps)
    return sizes


def neutralize(weights: Floats, picks: Indices, window: Window, components: int) -> Floats:
    """The residual of the picks' weights on a constant and the components, at the same gross.

    Loadings are in return units, so that the portfolio's shock is zero for a correlation model too.
    """
    model = window.widest_model
    loadings = model.loadings[picks, :components] / model.scale.mean()
    exposures = np.column_stack([np.ones(len(picks)), loadings])
    residual = weights[picks] - exposures @ np.linalg.lstsq(exposures, weights[picks])[0]
    gross, left = np.abs(weights).sum(), np.abs(residual).sum()
    hedged = np.zeros(len(weights))
    if left > _NOTHING_LEFT * gross:
        hedged[picks] = residual * (gross / left)
    return hedged
