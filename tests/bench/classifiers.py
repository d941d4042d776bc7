"""Classifies real HAR with each subject left out, by every classifier or by those named.

    PYTHONPATH=tests python3 tests/bench/classifiers.py cuda|cpu [CLASSIFIER...]

The windows are those of har.py.
"""

import os
import sys
import tempfile

from har import save_job

from harness import Warpkin

CLASSIFIERS = ("knn", "centroid", "softmax", "minirocket")


def main(backend, *classifiers):
    words = save_job()
    print("| Classifier | Accuracy | Computing, s | Whole process, s | Model of the last fold |")
    for classifier in classifiers or CLASSIFIERS:
        summary = Warpkin(backend)(f"{words} --classifier {classifier} -o r.csv").summary
        cells = [
            summary.get(name, "") for name in ("accuracy", "time_compute", "time_total", "model")
        ]
        print(f"| {classifier} | {' | '.join(cells)} |", flush=True)
    print(summary["train_shape"], "with", summary["devices"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(*sys.argv[1:])
