"""Answers a pickled list of (function, a, b, keywords) on standard input, as JSON.

A test runs this with Numba's compiler off, which would take a minute over these small inputs.
"""

import importlib
import json
import pickle
import sys

import numpy as np


def answer(function, a, b, keywords):
    module, name = function.rsplit(".", 1)
    return np.asarray(getattr(importlib.import_module(module), name)(a, b, **keywords)).item()


if __name__ == "__main__":
    json.dump([answer(*call) for call in pickle.load(sys.stdin.buffer)], sys.stdout)
