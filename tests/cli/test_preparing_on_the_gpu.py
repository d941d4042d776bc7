"""A GPU that widens, checks, normalises and packs samples itself gives the CPU's bits.

Without a GPU these run the CUDA source on the emulator.
"""

import h5py
import numpy as np
import pytest

from harness import Warpkin, save, walks
from stopping import table_in

CPU = Warpkin("cpu")
FEED = "--prepare device"


def checksums(name):
    with h5py.File(name) as file:
        return {key: value for key, value in file.attrs.items() if key.endswith("_checksum")}


def assert_as_on_the_cpu(gpu, words, *, is_fed=True, ranks=None):
    ours, theirs = gpu(f"{words} {FEED} -o gpu.h5", ranks=ranks), CPU(f"{words} -o cpu.h5")
    assert ("prepared_on" in ours.summary) == is_fed
    assert table_in("gpu.h5") == table_in("cpu.h5")
    assert checksums("gpu.h5") == checksums("cpu.h5") != {}
    if ranks is None:
        assert ours.messages("warning") == theirs.messages("warning")
    return ours


def samples(kind, *shape):
    """They span an integer type's range."""
    values = walks(0, *shape)
    if np.dtype(kind).kind == "f":
        return (values * 3 + 1000).astype(kind)
    limits = np.iinfo(kind)
    return np.interp(values, (values.min(), values.max()), (limits.min, limits.max)).astype(kind)


def store(series, form):
    """Returns the words that name the file, which holds (series, channel, time)."""
    if form == "hdf5":
        return save("x.h5", series)
    if form == "time first":
        np.save("x.npy", np.ascontiguousarray(series.transpose(0, 2, 1)))
        return "x.npy --axes series,time,channel"
    if form == "two files":
        return f"{save('x1.h5', series[:1])} {save('x2.h5', series[1:])} --combine series"
    np.save("x.npy", series)
    return "x.npy"


def store_queries(queries, form):
    return save("q.h5", queries.transpose(0, 2, 1) if form == "time first" else queries)


# The last three have no stored form that a device reads, and go as doubles.
STORED = [
    ("f4", "npy"),
    ("f8", "hdf5"),
    ("u1", "time first"),
    ("i1", "npy"),
    ("u2", "hdf5"),
    ("i2", "time first"),
    ("i4", "npy"),
    (">f4", "npy"),
    ("f2", "time first"),
    ("f4", "two files"),
]
PAIR_OPTIONS = ["--znorm", "", "--znorm --metric dtw-i --precision f64"]


@pytest.mark.parametrize(("kind", "form"), STORED)
@pytest.mark.parametrize("options", PAIR_OPTIONS)
@pytest.mark.sample(cpu=12, gpu=6)
def test_a_shard(gpu, kind, form, options):
    """Neither the count nor the length fills its last bundle or chunk, and one channel is flat."""
    series = samples(kind, 21, 3, 13)
    series[4, 1] = series[4, 1, 0]
    queries = store_queries(walks(1, 2, 3, 9), form)
    assert_as_on_the_cpu(gpu, f"knn --test {queries} -k 21 {options} --train {store(series, form)}")


@pytest.mark.parametrize(("ranks", "threads"), [(None, 1), (2, 2)])
def test_a_shard_of_several_pieces_and_copies(gpu, ranks, threads):
    save("x.h5", walks(0, 1301, 2, 100))
    save("q.h5", walks(1, 1, 2, 1))
    assert_as_on_the_cpu(gpu, f"matrix q.h5 x.h5 --threads {threads}", ranks=ranks)


def test_a_fed_shard_is_screened_and_has_its_paths_read_again(gpu):
    save("x.h5", walks(0, 40, 5, 20))
    save("q.h5", walks(1, 3, 5, 20))
    words = "knn --train x.h5 --test q.h5 --znorm --paths"
    ours = gpu(f"{words} --prune screen {FEED} -o -")
    assert (ours.summary["prepared_on"], ours.out) == ("device", CPU(f"{words} -o -").out)
    assert float(ours.summary["settled_exactly"]) < 0.5


@pytest.mark.parametrize("scale", [1e-310, 1e-200, 1e200])
def test_normalising_takes_any_finite_scale(gpu, scale):
    save("x.h5", walks(0, 9, 30) * scale)
    save("q.h5", walks(1, 2, 30))
    assert_as_on_the_cpu(gpu, "knn --train x.h5 --test q.h5 -k 9 --znorm --precision f64")


def test_the_host_reads_a_shard_that_needs_a_warning(gpu):
    series = walks(0, 600, 8)
    series[1::600] *= 1e-30
    save("x.h5", series)
    save("q.h5", series[:3])
    run = assert_as_on_the_cpu(gpu, "knn --train x.h5 --test q.h5", is_fed=False)
    assert "may vanish" in run.err


@pytest.mark.usefixtures("without_gpu")
def test_a_shard_whose_padding_overfills_the_card_goes_in_tiles(gpu):
    save("x.h5", walks(0, 200_000, 1, 1).astype("f4"))
    save("q.h5", walks(1, 1, 1, 1))
    words = "knn --train x.h5 --test q.h5 --metric ed --no-prune -o -"
    run = gpu(f"{words} {FEED}", env={"WARPKIN_EMULATED_MEMORY": "6000000"})
    assert (int(run.summary["tiles"]) > 1, run.out) == (True, CPU(words).out)


@pytest.mark.parametrize("bad", [np.nan, -np.inf, 1e30])
@pytest.mark.parametrize(
    "words",
    [
        "knn --train x.h5 --test q.h5",
        "knn --train x.h5 --test x.npy",
        "search --subject long.h5 --query q.h5 --subject-norm none",
    ],
)
@pytest.mark.sample(gpu=4)
def test_a_bad_sample_gets_the_message_of_the_host(gpu, bad, words):
    """Series 1 is not in the sample that the host reads beforehand."""
    series = walks(0, 600, 40)
    series[[1, 599], [7, 3]] = bad
    save("x.h5", series)
    save("long.h5", series.reshape(4, -1))
    np.save("x.npy", series[::-1])
    save("q.h5", walks(1, 1, 8))
    ours, theirs = gpu.attempt(f"{words} {FEED} -o r.csv"), CPU.attempt(words)
    assert (ours.code, ours.messages("error")) == (3, theirs.messages("error"))


SEARCH_OPTIONS = [
    "",
    "--subject-norm none --precision f64",
    "--subject-norm percentile --paths",
    "--method window --znorm --radius 1",
]


@pytest.mark.parametrize(("kind", "form"), STORED)
@pytest.mark.parametrize("options", SEARCH_OPTIONS)
@pytest.mark.sample(cpu=12, gpu=6)
def test_a_subject(gpu, kind, form, options):
    """Each record ends within its second block."""
    subject = store(samples(kind, 2, 2, 4500), form)
    queries = store_queries(walks(1, 1, 2, 6), form)
    assert_as_on_the_cpu(gpu, f"search --query {queries} --top 9 {options} --subject {subject}")


@pytest.mark.parametrize("ranks", [None, 3])
def test_copies_of_queries_are_found_in_a_subject_of_several_pieces(gpu, ranks):
    """The device marks regions of 2^16 samples, and one copy lies across two."""
    subject = walks(0, 1, 2, 140_000).astype("f4")
    starts = [0, 65_530, 100_000, 139_976]
    save("x.h5", subject)
    save("q.h5", np.stack([subject[0, :, start : start + 24] for start in starts]))
    words = "search --subject x.h5 --query q.h5 --query-groups 1"
    assert assert_as_on_the_cpu(gpu, words, ranks=ranks).summary["rescaled_queries"] == "4"
