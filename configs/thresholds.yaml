# yaml-language-server: $schema=../pca_strategies/config/config.schema.json
# Trade only on an expected return of 0.5% or more, and stay while it has the same sign.
universes:
  large: {source: simulated, size: 500, seed: 1}   # or {source: files, path: prices.csv}
portfolio: {min_score: 0.005, exit_score: 0, exit_n: all}
