"""Training sets and queries for the benchmarks, z-normalised and in float32."""

import numpy as np

from definition import znorm
from harness import SHARED

RECORDINGS = {
    "ecg": lambda: np.fromfile(SHARED / "data/signals/ecg/subject.i16", "<i2")[None],
    "accelerometer": lambda: np.loadtxt(SHARED / "data/series/har_raw/acc_exp01_user01.txt").T,
}


def is_available(kind):
    return kind not in RECORDINGS or (SHARED / "data").is_dir()


def windows(recording, rng, count, channels, length):
    """Channels beyond the recording's own are those of the windows that follow."""
    spans = -(-channels // len(recording))
    views = np.lib.stride_tricks.sliding_window_view(recording, spans * length, axis=1)
    starts = rng.choice(views.shape[1], count, replace=count > views.shape[1])
    parts = views[:, starts].reshape(len(recording), count, spans, length).transpose(1, 2, 0, 3)
    return parts.reshape(count, -1, length)[:, :channels]


def workload(kind, counts, channels, length):
    """Queries come from a recording's last fifth, and training series from the rest."""
    rng = np.random.default_rng(0)
    if kind in RECORDINGS:
        whole = RECORDINGS[kind]().astype("f4")
        parts = zip(np.split(whole, [whole.shape[1] * 4 // 5], axis=1), counts, strict=True)
        sets = [windows(part, rng, count, channels, length) for part, count in parts]
    else:
        sets = [rng.standard_normal((count, channels, length), "f4") for count in counts]
        sets = [one.cumsum(axis=-1) if kind == "walk" else one for one in sets]
    return [znorm(one).astype("f4") for one in sets]
