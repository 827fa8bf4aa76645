# yaml-language-server: $schema=../pca_strategies/config/config.schema.json
# Residual momentum, rebalanced monthly.
universes:
  large: {source: simulated, size: 500, seed: 1}   # or {source: files, path: prices.csv}
strategy: {name: residual_momentum, lookback: 250, n_factors: 5, skip: 21, top_n: 50}
portfolio: {rebalance: monthly}
