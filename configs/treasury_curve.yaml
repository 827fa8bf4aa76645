# yaml-language-server: $schema=../pca_strategies/config/config.schema.json
# A factor study of the US Treasury curve: pca-strategies factors configs/treasury_curve.yaml
data: {source: fred}                 # or {source: files, path: treasury_curve.csv}
start: 2015-01-01
series:
  DGS1MO: rate_change
  DGS3MO: rate_change
  DGS6MO: rate_change
  DGS1: rate_change
  DGS2: rate_change
  DGS3: rate_change
  DGS5: rate_change
  DGS7: rate_change
  DGS10: rate_change
  DGS20: rate_change
  DGS30: rate_change
window: 252
overlap: 5
components: 3
