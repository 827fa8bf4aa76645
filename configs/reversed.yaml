# yaml-language-server: $schema=../pca_strategies/config/config.schema.json
# PCA momentum turned round: factor moves are expected to reverse.
universes:
  large: {source: simulated, size: 500, seed: 1}   # or {source: files, path: prices.csv}
portfolio: {direction: -1}
