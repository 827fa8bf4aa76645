# yaml-language-server: $schema=../pca_strategies/config/config.schema.json
# Approximates "Principal Component Analysis As A Factor Model" (github.com/DinodC/pca-factor-model)
# with prices from Yahoo. It differs from the article in these ways:
#
# - The article used the constituents of May 2019 for all five years. Here the S&P 500 and 400 have their
#   members by date, which avoids its survivorship bias. The S&P 600's are not known that far back, so it
#   uses the latest list, which has more of that bias.
# - Yahoo has dropped most companies that were taken over or failed, and has revised other prices. The
#   limits below let the run go on without them, and the result says what share had prices.
# - Bad ticks are screened out, and costs are charged. `unit_pnl_annual` is the article's cost-free figure.
#
# To use the article's lists or your own, replace `index` with `members: my_list.csv`.
name: article
start: 2015-06-09
end: 2019-06-10
universes:
  sp500: {source: yahoo, index: sp500, min_members_priced: 0.5}
  sp400: {source: yahoo, index: sp400, min_members_priced: 0.5}
  sp600: {source: yahoo, index: sp600, members: latest, min_members_priced: 0.5}
strategy: {name: pca_momentum, lookback: 250, n_factors: 5, top_n: 50}
