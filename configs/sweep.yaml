# yaml-language-server: $schema=../pca_strategies/config/config.schema.json
# 24 trials on a market with nothing to find. Run it with: pca-strategies sweep configs/sweep.yaml
universes:
  simulated: {source: simulated, size: 500, bars: 1257, seed: 1}
sweep:
  strategy.lookback: [125, 250]
  strategy.n_factors: [1, 3, 5, 10]
  strategy.top_n: [25, 50, 100]
walk_forward: {window: expanding, train: 252, test: 63}
