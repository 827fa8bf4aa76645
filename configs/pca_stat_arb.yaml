# yaml-language-server: $schema=../pca_strategies/config/config.schema.json
# Avellaneda and Lee's statistical arbitrage, hedged against its 15 factors.
universes:
  large: {source: simulated, size: 500, seed: 1}   # or {source: files, path: prices.csv}
strategy: {name: pca_stat_arb, lookback: 253, n_factors: 15, regression_bars: 60, top_n: 50}
portfolio: {neutralize: 15}
