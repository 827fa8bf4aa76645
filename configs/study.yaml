# yaml-language-server: $schema=../pca_strategies/config/config.schema.json
# The article's backtest on its three universes. The price files are not part of this repository:
# point the paths at your own, which may be CSV or Parquet.
name: study
universes:
  sp500: {source: files, path: ../../shared/data/prices/sp500.parquet}
  sp400: {source: files, path: ../../shared/data/prices/sp400.parquet}
  sp600: {source: files, path: ../../shared/data/prices/sp600.parquet}
strategy: {name: pca_momentum, lookback: 250, n_factors: 5, top_n: 50}
portfolio: {weighting: equal, rebalance: 1, gross: 1.0}
execution: {engine: panel, fill: next_close, commission_bps: 1, slippage_bps: 4, borrow_bps: 50, cash: 1000000}
analyzers: [eigen_stability, implied_shocks]
