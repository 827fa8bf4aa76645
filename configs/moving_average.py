"""An ordinary Backtrader strategy, which knows nothing of pca-strategies."""

import backtrader as bt


class MovingAverageCross(bt.Strategy):
    """Holds an equal share of each symbol while its fast average is above its slow one."""

    params = (("fast", 20), ("slow", 60))

    def __init__(self):
        self.crosses = [
            bt.ind.CrossOver(bt.ind.SMA(feed, period=self.p.fast), bt.ind.SMA(feed, period=self.p.slow))
            for feed in self.datas
        ]

    def prenext(self):
        """Do not wait for the symbols that list late."""
        self.next()

    def next(self):
        """Trade each symbol whose averages crossed today."""
        for feed, cross in zip(self.datas, self.crosses, strict=True):
            if len(feed) > self.p.slow and feed.datetime[0] == self.datetime[0] and cross[0]:
                self.order_target_percent(feed, 0.9 / len(self.datas) if cross[0] > 0 else 0)
