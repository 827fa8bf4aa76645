# yaml-language-server: $schema=../pca_strategies/config/config.schema.json
# Long only, with more in the calmer stocks and at most 3% in any.
universes:
  large: {source: simulated, size: 500, seed: 1}   # or {source: files, path: prices.csv}
portfolio: {sides: long, weighting: inverse_volatility, max_weight: 0.03}
