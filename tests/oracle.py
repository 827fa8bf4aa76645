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


def eligible(closes, t, lookback, min_coverage=0.9, max_move=3, max_gap=4):
    """The returns of the window that ends on row t, for the symbols that may be modelled."""
    window = closes.iloc[: t + 1].ffill().iloc[-lookback:]
    growth = (window / window.shift()).iloc[1:]
    fit = (
        closes.iloc[max(t - max_gap, 0) : t + 1].notna().any()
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
    started = False
    for t in range(lookback - 1, len(closes)):
        returns = eligible(closes, t, lookback, **eligibility)
        places = min(top_n, returns.shape[1] // 2)
        started = started or places == top_n
        if started and places:
            x = returns.to_numpy()
            _, vectors, scale, _ = decompose(x, n_factors, matrix)
            expected = x.mean(axis=0) + scale * (vectors @ vectors.T @ ((x[-1] - x.mean(axis=0)) / scale))
            ranked = [symbol for _, symbol in sorted(zip(expected, returns.columns, strict=True))]
            weights.loc[closes.index[t], ranked[:places]] = -gross / (2 * top_n)
            weights.loc[closes.index[t], ranked[-places:]] = gross / (2 * top_n)
    return weights


def unit_slips(closes, max_move=3):
    """True from each move of about 100 or 1,000 times, until the next large move takes the price back."""
    slips = pd.DataFrame(False, closes.index, closes.columns)
    for symbol in closes:
        real = closes[symbol].dropna()
        moves = [t for t in range(1, len(real)) if beyond(real.iloc[t], real.iloc[t - 1], max_move)]
        while len(moves) > 1:
            t, back = moves.pop(0), moves[0]
            size = max(real.iloc[t] / real.iloc[t - 1], real.iloc[t - 1] / real.iloc[t])
            near = any(not beyond(size, unit, 1 / 0.9) for unit in (100, 1000))
            if near and not beyond(real.iloc[back], real.iloc[t - 1], 1.5):
                slips.loc[(closes.index >= real.index[t]) & (closes.index < real.index[moves.pop(0)]), symbol] = True
    return slips


def without_suspects(closes, opens=None, max_move=3):
    """The closes that the books see or, given `opens`, the opens."""
    closes = closes.mask(unit_slips(closes, max_move))
    values = (closes if opens is None else opens).to_numpy(copy=True)
    for column, judged in zip(closes.to_numpy().T, values.T, strict=True):
        previous = good = None
        for t, price in enumerate(column):
            if good and beyond(judged[t], previous, max_move) and beyond(judged[t], good, max_move):
                judged[t] = np.nan
            if not np.isnan(price):
                if not (good and beyond(price, previous, max_move) and beyond(price, good, max_move)):
                    good = price
                previous = price
    return pd.DataFrame(values, closes.index, closes.columns)


class Book:
    def __init__(self, symbols, trade_bps):
        self.cash, self.shares, self.orders, self.rate = 1e6, dict.fromkeys(symbols, 0.0), {}, trade_bps / 1e4

    def fill(self, prices):
        costs = 0
        for symbol in [symbol for symbol in self.orders if not np.isnan(prices[symbol])]:
            size = self.orders.pop(symbol)
            self.shares[symbol] += size
            self.cash -= size * prices[symbol]
            costs += abs(size) * prices[symbol] * self.rate
        self.cash -= costs
        return costs

    def equity(self, marks):
        return self.cash + sum(held * marks[symbol] for symbol, held in self.shares.items() if held)


def account(
    closes,
    weights,
    opens=None,
    trade_bps=5,
    borrow_bps=50,
    margin_bps=150,
    delist_after=5,
    delisting_return=0,
    same_close=False,
):
    """Daily equity, costs and unit PnL. A row of NaN in `weights` is a day with no decision."""
    good, slips = without_suspects(closes), unit_slips(closes)
    marks, last_real = good.ffill(), closes.mask(slips).ffill()
    fill_prices = good if opens is None else without_suspects(closes, real_prices(opens).reindex_like(good))
    book, closed_out, unpriced, rows = Book(closes, trade_bps), {}, dict.fromkeys(closes, 0), []
    for t, date in enumerate(closes.index):
        today, mark, fill, costs = good.iloc[t].to_dict(), marks.iloc[t].to_dict(), fill_prices.iloc[t].to_dict(), 0
        if t:
            short = sum(-held * marks[symbol].iloc[t - 1] for symbol, held in book.shares.items() if held < 0)
            yearly = (short * borrow_bps + max(-book.cash, 0) * margin_bps) / 1e4
            costs = yearly * (date - closes.index[t - 1]).days / 365
        book.cash -= costs
        costs += 0 if same_close else book.fill(fill)
        for symbol, held in book.shares.items():
            if not np.isnan(today[symbol]):
                sold, price = closed_out.pop(symbol, (0, 0))
                book.cash += sold * (today[symbol] - price) * (unpriced[symbol] < 63)
                unpriced[symbol] = 0
                continue
            unpriced[symbol] += 1
            if held and unpriced[symbol] >= delist_after and not slips[symbol].iloc[t]:
                last = last_real[symbol].iloc[t]
                closed_out[symbol] = held, (last if held < 0 else min(last, mark[symbol])) * (1 + delisting_return)
                book.cash += held * closed_out[symbol][1]
                book.shares[symbol] = 0
                book.orders.pop(symbol, None)
        if weights.iloc[t].notna().all():
            equity = book.equity(mark)
            targets = {symbol: w * equity / mark[symbol] if w else 0 for symbol, w in weights.iloc[t].items()}
            book.orders = {symbol: target - book.shares[symbol] for symbol, target in targets.items()}
        costs += book.fill(fill) if same_close else 0
        rows.append((book.equity(mark), costs))
    daily = pd.DataFrame(rows, closes.index, ["equity", "costs"])
    earned = np.sign(weights.ffill().shift(1 if same_close else 2)) * (marks / marks.shift() - 1)
    return daily.assign(unit_pnl=earned.where(good.shift().notna()).sum(axis=1))
