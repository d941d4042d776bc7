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


def derivative(series):
    return (series[:, 2:] + 2 * series[:, 1:-1] - 3 * series[:, :-2]) / 4


def is_allowed(i, j, n, m, radius=None, slope=None):
    """Cells count from 0. A slope is a Fraction."""
    if slope is None:
        return radius is None or -radius - max(0, n - m) <= j - i <= radius + max(0, m - n)
    corners = [(i * m, j * n), ((n - 1 - i) * m, (m - 1 - j) * n)]
    is_inside = all(across <= slope * down and down <= slope * across for down, across in corners)
    return is_inside or 2 * abs(j * (n - 1) - i * (m - 1)) < max(n, m)


def step_costs(name, a, b, **keys):
    """What the diagonal step, a's step and b's step into each cell cost, as three matrices."""
    power = 2 if keys.get("cost") == "squared" else 1
    x, y = a[:, :, None], b[:, None, :]
    x0, y0 = (
        np.pad(x, [(0, 0), (1, 0), (0, 0)])[:, :-1],
        np.pad(y, [(0, 0), (0, 0), (1, 0)])[..., :-1],
    )
    apart = abs(np.subtract.outer(range(a.shape[1]), range(b.shape[1])))
    square = ((x - y) ** 2).sum(axis=0)

    def norm(difference):
        return np.linalg.norm(difference, axis=0) ** power

    if name == "wdtw":
        costs = [square / (1 + np.exp(-keys["g"] * (apart - max(apart.shape) / 2)))] * 3
    elif name == "erp":
        costs = norm(x - y), norm(x - keys["g"]), norm(y - keys["g"])
    elif name == "edr":
        costs = norm(x - y) >= keys.get("eps", max(a.std(), b.std()) / 4), 1, 1
    elif name == "msm":
        outside = [
            v - np.clip(v, np.minimum(p, q), np.maximum(p, q))
            for v, p, q in [(x, x0, y), (y, y0, x)]
        ]
        costs = norm(x - y), *(keys["c"] + norm(one) for one in outside)
    elif name == "twe":
        penalty = keys["nu"] + keys["lambda"]
        both = norm(x - y) + norm(x0 - y0) + 2 * keys["nu"] * apart
        costs = both, norm(x - x0) + penalty, norm(y - y0) + penalty
    else:
        costs = square, *[square + keys.get("penalty", 0)] * 2
    return [np.broadcast_to(one, square.shape).astype(float) for one in costs]


def last_cell(name, a, b, constraint, **keys):
    both, down, across = step_costs(name, a, b, **keys)
    n, m = both.shape
    table = np.full((n + 1, m + 1), np.inf)
    table[0, 0] = 0
    if name in {"erp", "edr"}:
        table[1:, 0], table[0, 1:] = down[:, 0].cumsum(), across[0].cumsum()
    for i, j in np.ndindex(n, m):
        if is_allowed(i, j, n, m, **constraint):
            ways = (
                table[i, j] + both[i, j],
                table[i, j + 1] + down[i, j],
                table[i + 1, j] + across[i, j],
            )
            gamma = keys.get("gamma")
            table[i + 1, j + 1] = (
                -gamma * np.logaddexp.reduce(np.divide(ways, -gamma)) if gamma else min(ways)
            )
    return table[n, m]


def common_length(a, b, constraint, eps):
    """The most matches on any path. The borders are outside the constraint."""
    n, m = a.shape[1], b.shape[1]
    table = np.pad(np.full((n, m), -np.inf), (1, 0))
    for i, j in np.ndindex(n, m):
        if is_allowed(i, j, n, m, **constraint):
            matched = table[i, j] + (np.linalg.norm(a[:, i] - b[:, j]) <= eps)
            table[i + 1, j + 1] = max(matched, table[i, j + 1], table[i + 1, j])
    return table[n, m]


def parse_metric(text):
    name, _, settings = text.partition(":")
    pairs = (one.split("=") for one in settings.split(",") if one)
    return name, {key: value if key == "cost" else float(value) for key, value in pairs}


def elastic_cost(metric, a, b, **constraint):
    """Before any root. `metric` is as for --metric, with every key that has a fixed default."""
    name, keys = parse_metric(metric)
    if len(a) > 1 and (name.endswith("-i") or name == "msm"):
        return sum(
            elastic_cost(metric, p[None], q[None], **constraint) for p, q in zip(a, b, strict=True)
        )
    name = name.removesuffix("-i")
    if name.endswith("ddtw"):
        name, a, b = name.replace("dd", "d"), derivative(a), derivative(b)
    lengths = a.shape[1], b.shape[1]
    if name == "lcss":
        return 1 - common_length(a, b, constraint, **keys) / min(lengths)
    cost = last_cell(name, a, b, constraint, **keys)
    if name == "soft-dtw":
        return max(
            0, cost - sum(last_cell(name, one, one, constraint, **keys) for one in (a, b)) / 2
        )
    return cost / max(lengths) if name == "edr" else cost


def elastic_matrix(metric, queries, training, **constraint):
    costs = np.array(
        [[elastic_cost(metric, a, b, **constraint) for b in training] for a in queries]
    )
    return np.sqrt(costs) if "dtw" in metric and "soft" not in metric else costs
