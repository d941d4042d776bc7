"""A GPU is started, filled and kept busy by other threads, and the table stays that of the CPU.

Without a GPU these run the CUDA source on the emulator.
"""

import itertools

import numpy as np
import pytest

from harness import EMULATED, Warpkin, assert_refused, save, walks
from stopping import CHECKPOINTS, JOBS, save_inputs, signalled

CPU = Warpkin("cpu")


@pytest.mark.parametrize(
    "options", ["--threads 1", "--threads 2 --metric dtw-i", "--threads 3 --precision f64"]
)
def test_a_shard_that_takes_several_copies(gpu, options):
    """A thread packs about 150 kB at a time, so copies end within bundles and within planes."""
    lengths = np.random.default_rng(0).integers(1, 700, 301)
    save("x.h5", [walks(seed, 3, length) for seed, length in enumerate(lengths)])
    save("one.h5", walks(1, 1, 3, 2))
    words = f"matrix one.h5 x.h5 {options} -o -"
    assert gpu(words).out == CPU(words).out


@pytest.mark.parametrize("threads", [1, 2])
def test_a_subject_that_takes_several_copies(gpu, threads):
    save("s.h5", walks(0, 1, 3, 100_003))
    save("q.h5", walks(1, 1, 3, 8))
    words = f"search --subject s.h5 --query q.h5 --top 99 --threads {threads} -o -"
    assert gpu(words).out == CPU(words).out


@pytest.mark.parametrize(("job", "ranks"), [("classify", None), ("paths", 2), ("radius", None)])
def test_a_job_that_reads_ahead_stops_and_resumes_at_every_batch(gpu, job, ranks):
    save_inputs()
    if gpu.program != EMULATED and job == "paths":  # a batch must fill the card
        save("b.h5", walks(1, 8000, 12))
    words = f"{JOBS[job]} -o -"
    for stops in itertools.count():
        stopping = signalled() if stops < 4 else ()
        run = gpu.attempt(f"{words} {CHECKPOINTS}", through=stopping, ranks=ranks)
        if run.code != 75:
            break
    assert (run.code, stops > 1) == (0, True), run.err
    assert run.out == CPU(words).out


def save_many_queries(gpu):
    """A batch of them is so large that each rank reads a part. It must also fill the GPU, so a real
    one needs more training series to make several."""
    save("a.h5", walks(0, 4 if gpu.program == EMULATED else 400, 2048))
    save("b.h5", np.resize(walks(1, 97, 2048).astype("f4"), (2500, 2048)))
    return "knn --train a.h5 --test b.h5 --metric ed --no-prune --query-groups 1"


@pytest.mark.parametrize("second", ["cuda", "cpu"])
def test_ranks_exchange_batches_that_were_read_ahead(gpu, second):
    words = f"{save_many_queries(gpu)} -o -"
    run = gpu.attempt_each(f"{words} {CHECKPOINTS}", f"{words} {CHECKPOINTS} --backend {second}")
    assert (run.code, int(run.summary["checkpoints"]) > 2) == (0, True), run.err
    assert run.out == CPU(words).out


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_write_that_fails_on_the_second_thread_ends_the_job(gpu, ranks):
    save("a.h5", walks(0, 30, 2))
    save("b.h5", walks(1, 900, 2))
    full = ["sh", "-c", 'exec "$@" >/dev/full', "sh"]
    run = gpu.attempt("knn --train a.h5 --test b.h5 -k 30 -o -", through=full, ranks=ranks)
    assert_refused(run, 4, ["standard output"])


@pytest.mark.parametrize("words", ["knn --train bad.h5", "search --subject bad.h5 --query q.h5"])
def test_a_bad_sample_is_reported_while_the_gpu_starts(gpu, words):
    save("bad.h5", np.where(np.arange(80).reshape(2, 40) == 47, np.nan, 1.0))
    save("q.h5", walks(0, 1, 8))
    assert gpu.attempt(words).messages("error") == CPU.attempt(words).messages("error") != []
