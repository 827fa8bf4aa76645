# yaml-language-server: $schema=../pca_strategies/config/config.schema.json
# An ordinary Backtrader strategy, with Backtrader's own analyzers beside ours.
universes:
  small: {source: simulated, size: 20, bars: 756, seed: 1}
strategy: {name: "moving_average.py:MovingAverageCross", fast: 20, slow: 60}
execution: {engine: feeds}
analyzers: [eigen_stability, TradeAnalyzer, DrawDown]
