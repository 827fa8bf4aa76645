"""The method of docs/method.md, written the slow and obvious way. It shares no code with the product."""

import numpy as np
import pandas as pd


def real_prices(prices):
    return prices.where(np.isfinite(prices) & (prices > 0))


def on_calendar(closes):
    closes = real_prices(closes).dropna(how="all")
    counts = closes.count(axis=1)
    return closes[~(counts < counts.rolling(10, min_periods=1).median().shift() / 2)]


def beyond(a, b, factor):
    return max(a / b, b / a) > factor


def eligible(closes, t, lookback, min_coverage=0.9, max_move=3):
    """The returns of the window that ends on row t, for the symbols that may be modelled."""
    window = closes.iloc[: t + 1].ffill().iloc[-lookback:]
    growth = (window / window.shift()).iloc[1:]
    fit = (
        closes.iloc[t].notna()
        & window.iloc[0].notna()
        & (closes.iloc[t + 1 - lookback : t + 1].count() >= min_coverage * lookback - 1e-9)
        & (growth.max() <= max_move)
        & (growth.min() >= 1 / max_move)
        & (growth != 1).any()
    )
    return growth.loc[:, fit] - 1


def decompose(returns, n_factors, matrix="covariance"):
    """Eigenvalues, vectors, each symbol's scale, and the trace."""
    full = np.atleast_2d(np.corrcoef(returns.T) if matrix == "correlation" else np.cov(returns.T))
    values, vectors = np.linalg.eigh(full)
    values, vectors = values[::-1], vectors[:, ::-1]
    if n_factors == "marchenko_pastur":
        edge = (1 + np.sqrt(returns.shape[1] / len(returns))) ** 2
        n_factors = max(1, (np.linalg.eigvalsh(np.corrcoef(returns.T)) > edge).sum())
    elif n_factors < 1:
        n_factors = np.argmax(values.cumsum() / values.sum() >= n_factors) + 1
    scale = returns.std(axis=0, ddof=1) if matrix == "correlation" else np.ones(returns.shape[1])
    return values[:n_factors], vectors[:, :n_factors], scale, full.trace()


def momentum_weights(closes, lookback, n_factors, top_n, matrix="covariance", gross=1, **eligibility):
    weights = pd.DataFrame(0.0, closes.index, closes.columns)
    for t in range(lookback - 1, len(closes)):
        returns = eligible(closes, t, lookback, **eligibility)
        if returns.shape[1] >= 2 * top_n:
            x = returns.to_numpy()
            _, vectors, scale, _ = decompose(x, n_factors, matrix)
            expected = x.mean(axis=0) + scale * (vectors @ vectors.T @ ((x[-1] - x.mean(axis=0)) / scale))
            ranked = [symbol for _, symbol in sorted(zip(expected, returns.columns, strict=True))]
            weights.loc[closes.index[t], ranked[:top_n]] = -gross / (2 * top_n)
            weights.loc[closes.index[t], ranked[-top_n:]] = gross / (2 * top_n)
    return weights


def without_suspects(closes, max_move=3):
    values = closes.to_numpy(copy=True)
    for column in values.T:
        previous = good = None
        for t, price in enumerate(column):
            if np.isnan(price):
                continue
            if good and beyond(price, previous, max_move) and beyond(price, good, max_move):
                column[t] = np.nan
            else:
                good = price
            previous = price
    return pd.DataFrame(values, closes.index, closes.columns)


def account(closes, weights, opens=None, trade_bps=5, borrow_bps=50, delist_after=5, delisting_return=0, max_move=3):
    """Daily equity, costs and unit PnL. A row of NaN in `weights` is a day with no decision."""
    good = without_suspects(closes, max_move)
    marks = good.ffill()
    fill_prices = good if opens is None else real_prices(opens).reindex_like(good).where(good.notna())
    cash, shares, orders, closed_out, rows = 1e6, dict.fromkeys(closes, 0.0), {}, {}, []
    unpriced = dict.fromkeys(closes, 0)
    for t, date in enumerate(closes.index):
        today, mark, fill, costs = good.iloc[t].to_dict(), marks.iloc[t].to_dict(), fill_prices.iloc[t].to_dict(), 0
        if t:
            short = sum(-held * marks[symbol].iloc[t - 1] for symbol, held in shares.items() if held < 0)
            costs = short * borrow_bps / 1e4 * (date - closes.index[t - 1]).days / 365
        for symbol in [symbol for symbol in orders if not np.isnan(fill[symbol])]:
            size = orders.pop(symbol)
            shares[symbol] += size
            cash -= size * fill[symbol]
            costs += abs(size) * fill[symbol] * trade_bps / 1e4
        cash -= costs
        for symbol in closes:
            if not np.isnan(today[symbol]):
                held, price = closed_out.pop(symbol, (0, 0))
                cash += held * (today[symbol] - price) * (unpriced[symbol] < 63)
                unpriced[symbol] = 0
                continue
            unpriced[symbol] += 1
            if shares[symbol] and unpriced[symbol] >= delist_after:
                closed_out[symbol] = shares[symbol], mark[symbol] * (1 + delisting_return)
                cash += shares[symbol] * closed_out[symbol][1]
                shares[symbol] = 0
                orders.pop(symbol, None)
        equity = cash + sum(held * mark[symbol] for symbol, held in shares.items() if held)
        rows.append((equity, costs))
        if weights.iloc[t].notna().all():
            targets = {symbol: w * equity / mark[symbol] if w else 0 for symbol, w in weights.iloc[t].items()}
            orders = {symbol: target - shares[symbol] for symbol, target in targets.items()}
    daily = pd.DataFrame(rows, closes.index, ["equity", "costs"])
    earned = np.sign(weights.ffill().shift(2)) * (marks / marks.shift() - 1)
    return daily.assign(unit_pnl=earned.where(good.shift().notna()).sum(axis=1))
