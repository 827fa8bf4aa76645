# yaml-language-server: $schema=../pca_strategies/config/config.schema.json
# A factor study of stocks, the dollar, rates and credit: pca-strategies factors configs/four_series.yaml
# FRED serves SP500 for ten years and BAMLH0A0HYM2 for three. BAA10Y is a spread that goes further back.
data: {source: fred}                 # or {source: files, path: four_series.csv}
series: {SP500: log_return, DTWEXAFEGS: log_return, DGS10: rate_change, BAMLH0A0HYM2: rate_change}
window: 252
overlap: 5
