# yaml-language-server: $schema=../pca_strategies/config/config.schema.json
# Fewer trades: weekly decisions, and a pick stays until it falls out of the top 150.
universes:
  large: {source: simulated, size: 500, seed: 1}   # or {source: files, path: prices.csv}
portfolio: {rebalance: weekly, exit_n: 150}
