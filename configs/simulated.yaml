# yaml-language-server: $schema=../pca_strategies/config/config.schema.json
# Runs as it is, on made-up prices. The small universe pays more slippage.
name: simulated
universes:
  large: {source: simulated, size: 500, bars: 1257, seed: 1}
  small: {source: simulated, size: 200, bars: 1257, seed: 2, execution: {slippage_bps: 8}}
strategy: {name: pca_momentum, lookback: 250, n_factors: 5, top_n: 50}
