# yaml-language-server: $schema=../pca_strategies/config/config.schema.json
# Weights by rank, hedged against the largest component.
universes:
  large: {source: simulated, size: 500, seed: 1}   # or {source: files, path: prices.csv}
portfolio: {weighting: rank, neutralize: 1}
