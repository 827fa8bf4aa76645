import numpy as np

import pca_strategies as ps


class HoldA(ps.PortfolioStrategy):
    params = (("w", 0.5),)

    def weights(self, window):
        return np.where(window.symbols == "A", self.p.w, 0.0)


class Equal(ps.PortfolioStrategy):
    def weights(self, window):
        return np.full(len(window), 1 / len(window))


class HK(ps.PortfolioStrategy):
    def weights(self, window):
        return {5: 0.1, 700: 0.2, 1299: 0.3, 9988: 0.4}
