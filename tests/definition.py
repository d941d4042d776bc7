"""The distances as the manual defines them, in float64, sharing nothing with the program."""

import numpy as np


def znorm(series):
    centred = series - series.mean(axis=-1, keepdims=True)
    constant = np.ptp(series, axis=-1, keepdims=True) == 0
    return np.where(
        constant, 0, centred / np.where(constant, 1, series.std(axis=-1, keepdims=True))
    )


def dtw_cost(a, b, radius=None):
    """Series are (channels, length)."""
    if a.shape[1] > b.shape[1]:
        a, b = b, a
    n, m = a.shape[1], b.shape[1]
    cells = ((a[:, :, None] - b[:, None, :]) ** 2).sum(axis=0).tolist()
    reach = m if radius is None else radius
    above = [0.0] + [np.inf] * m
    for i in range(n):
        row = [np.inf] * (m + 1)
        for j in range(max(0, i - reach), min(m, i + reach + m - n + 1)):
            row[j + 1] = cells[i][j] + min(above[j], above[j + 1], row[j])
        above = row
    return above[m]


def dtw_matrix(queries, training, radius=None):
    return np.sqrt([[dtw_cost(a, b, radius) for b in training] for a in queries])
