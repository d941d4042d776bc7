"""MiniRocket's transform by warpkin's back ends, and by aeon with the same parameters."""

import subprocess
from dataclasses import dataclass

import numpy as np

from harness import BUILD, HANG_SECONDS

KERNELS, FEATURES, MOST_DILATIONS = 84, 9996, 32
# The structs of src/core/minirocket.h.
DILATION = np.dtype([("step", "i4"), ("biases", "i4"), ("first_feature", "i4")])
CONVOLUTION = np.dtype(
    [
        ("taps", "i4", 3),
        ("margin", "i4"),
        ("channel_count", "i4"),
        ("channels", "i4", 9),
        ("example", "i8"),
    ]
)
ROCKET = np.dtype(
    [
        *((name, "i4") for name in ("channels", "length", "dropped_bits", "dilation_count")),
        ("dilations", DILATION, MOST_DILATIONS),
        ("convolutions", CONVOLUTION, MOST_DILATIONS * KERNELS),
        ("biases", "f4", FEATURES),
    ]
)


@dataclass
class Transform:
    rocket: np.void
    counts: np.ndarray  # of the first 64 series
    device: str
    seconds: float

    @property
    def dilations(self):
        return self.rocket["dilations"][: self.rocket["dilation_count"]]

    @property
    def convolutions(self):
        return self.rocket["convolutions"][: KERNELS * len(self.dilations)]

    def shares(self, counts):
        """Each count over the outputs that it counts, as aeon gives it."""
        outputs = self.rocket["length"] - 2 * self.convolutions["margin"]
        return (counts / outputs.repeat(self.dilations["biases"].repeat(KERNELS))).astype("f4")

    def as_aeon(self, series):
        """aeon's transformer, with these channels and biases, but its own dilations."""
        from aeon.transformations.collection.convolution_based import MiniRocket

        peer = MiniRocket(n_jobs=1).fit(series[:2])
        channels = [one["channels"][: one["channel_count"]] for one in self.convolutions]
        peer.parameters = (
            self.convolutions["channel_count"].copy(),
            np.concatenate(channels),
            *peer.parameters[2:4],
            self.rocket["biases"].copy(),
        )
        return peer


def transform(backend, series, repeats=1):
    """Fits the biases to (series, channel, time) with seed 0, as `classify` does by default."""
    run = subprocess.run(
        [BUILD / "tests" / "transform", backend, *map(str, (*series.shape, repeats))],
        input=series.astype("f4").tobytes(),
        capture_output=True,
        timeout=HANG_SECONDS,
        check=False,
    )
    assert run.returncode == 0, run.stderr
    report = dict(line.split(": ", 1) for line in run.stderr.decode().splitlines())
    return Transform(
        np.frombuffer(run.stdout, ROCKET, 1)[0],
        np.frombuffer(run.stdout, "u2", offset=ROCKET.itemsize).reshape(-1, FEATURES),
        report["device"],
        float(report["seconds"]),
    )
