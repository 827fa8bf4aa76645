"""A backtest that is not what it seems says so."""

import pandas as pd
import pytest

import pca_strategies as ps
from markets import backtest, clean_market

CLOSES = clean_market(0)


class Rising(ps.RankingStrategy):
    def score(self, window):
        return window.returns[-1] > 0


class Peeking(ps.RankingStrategy):
    def score(self, window):
        return CLOSES.pct_change().shift(-2).fillna(0).loc[pd.Timestamp(window.date)]


@pytest.mark.parametrize(
    ("closes", "strategy", "warning"),
    [
        (CLOSES, {"name": Rising}, "settled by the symbols' alphabetical order"),
        (CLOSES, {"name": Peeking}, "too good to be true"),
        (CLOSES, {"n_factors": 14}, "14 factors explain 14 symbols in full"),
        (CLOSES, {"gross": 100}, "times equity"),
        (CLOSES[:23], {}, "leaves only 3 of the 23 bars"),
    ],
)
def test_each_warning_comes_only_when_it_is_due(closes, strategy, warning):
    assert warning in " ".join(backtest(closes, strategy).summary["warnings"])
    assert len(backtest(CLOSES).summary["warnings"]) == 1  # that the universe is a fixed list


def test_a_few_bars_give_no_odds():
    assert backtest(CLOSES[:23]).summary["verdict"].endswith("in too few bars to judge.")


def test_an_analyzer_that_returns_a_bare_table_is_told_what_to_return():
    class Bare(ps.analyzers.DailyAnalyzer):
        def record(self, window):
            pass

        def tables(self):
            return pd.DataFrame({"a": [1]})

    with pytest.raises(ps.StrategyError, match="Bare.tables returned a DataFrame"):
        backtest(CLOSES, analyzers=[Bare])
