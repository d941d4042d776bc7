"""The library's calls give the program's numbers, on any arrays, kept or not, on any ranks."""

import ctypes
import pickle
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from harness import MPI_ENVIRONMENT, MPIRUN, ROOT, SANITIZED, execute, save, walks
from library import EMULATED_LIBRARY, TYPES, Array, Library, RefusedError, describe
from library_cases import JOBS, assert_same, by_the_program, inputs

pytestmark = pytest.mark.skipif(SANITIZED, reason="Python cannot load a sanitized library")
ANSWERS = ("accuracy", "rmse", "inertia", "iterations", "matches", "radius", "k", "metric")
KEEPING = [job for job in JOBS if job[0] in ("knn", "classify", "matrix", "search") and job[3]]


def name_of(job):
    return f"{job[0]} {job[1]}"


@pytest.fixture
def library(warpkin):
    return Library(backend=warpkin.backend)


@pytest.fixture
def on_gpu(warpkin):
    """On the GPU if that is under test, and otherwise on the emulator."""
    return (
        Library(backend="cuda") if warpkin.backend == "cuda" else Library(EMULATED_LIBRARY, "cuda")
    )


def run(library, job):
    function, words, *used = job
    return library(function, words, *(name and library.data(*inputs()[name]) for name in used))


@pytest.mark.parametrize("job", JOBS, ids=name_of)
def test_a_call_gives_the_programs_table_and_summary(warpkin, library, job):
    expected, summary = by_the_program(warpkin, job)
    found = run(library, job)
    assert all(cells.size for cells in expected.values())
    assert_same(found, expected)
    assert [found.summary.get(name) for name in ANSWERS] == [summary.get(name) for name in ANSWERS]


@pytest.mark.sample(cpu=1)
def test_three_ranks_with_shards_all_get_the_answer_of_one(warpkin, library):
    script = [sys.executable, ROOT / "tests/library_cases.py", warpkin.backend]
    ranks = execute([*MPIRUN, "-np", 3, *script], MPI_ENVIRONMENT)
    assert ranks.code == 0, ranks.err
    expected = [run(library, job) for job in JOBS]
    for words in ("--classifier centroid", "--classifier softmax --iterations 9"):
        model = library("fit", words, library.data(*inputs()["a"]))["series"]
        expected.append(library("predict", f"{words} --probabilities", model, inputs()["b"][0]))
    for rank in range(3):
        found = pickle.loads(Path(f"rank{rank}.pickle").read_bytes())
        for one, other in zip(found, expected, strict=True):
            assert_same(one, other)


@pytest.mark.parametrize(
    "words", ["centroid --znorm --radius 4", "softmax --iterations 20", "minirocket --seed 3"]
)
def test_fitting_and_then_predicting_is_classifying(warpkin, library, words):
    words = f"--classifier {words}"
    table, _ = by_the_program(warpkin, ("classify", f"{words} --probabilities", "a", "b"))
    fitted = library("fit", words, library.data(*inputs()["a"]))
    assert fitted["labels"].tolist() == ["2", "7", "10"]
    found = library("predict", f"{words} --probabilities", fitted["series"], inputs()["b"][0])
    assert (
        fitted["labels"][found["prediction"]].tolist() == table["prediction"].astype(str).tolist()
    )
    assert found["probabilities"].T.tolist() == [table[f"p_{n}"].tolist() for n in (2, 7, 10)]
    assert np.array_equal(found.get("distance"), table.get("distance"))


@pytest.mark.parametrize("method", ["kmeans --znorm", "kmedoids --metric msm"])
def test_the_centres_of_a_clustering_predict_its_clusters(library, method):
    series = inputs()["a"][0]
    found = library("cluster", f"-k 4 --method {method}", series)
    words = f"--classifier centroid {method.partition(' ')[2]}"
    predicted = library("predict", words, found["series"], series)
    assert predicted["prediction"].tolist() == found["cluster"].tolist()
    assert predicted["distance"].tolist() == found["distance"].tolist()


def test_a_model_that_is_not_the_classifiers_is_refused(library):
    series, labels = inputs()["a"]
    model = library("fit", "--classifier softmax --iterations 2", library.data(series, labels))
    model = model["series"]
    astray = np.where(np.arange(model.size) == model.size - 1, 3, model)
    for words, given, test, message in [
        ("minirocket", model, series, "not a model of --classifier minirocket"),
        ("softmax", model[..., :-1], series, "not a model"),
        ("softmax", model.astype("f4"), series, "not a model"),
        ("softmax", astray, series, "not a model"),
        ("softmax", series, series, "not a model"),
        ("softmax --znorm", model, series, "was fitted without --znorm"),
        ("softmax", model, series[..., 1:], "needs series of one length"),
        ("softmax --radius 2", model, series, "--radius cannot apply"),
        ("knn", model, series, "fits no model"),
    ]:
        with pytest.raises(RefusedError, match=message):
            library("predict", f"--classifier {words}", given, test)


def odd_view(random, shape):
    """Whole numbers that every type holds, with any type, order, gaps, direction and alignment."""
    kind = np.dtype(random.choice(TYPES[1:]))
    order, steps = random.permutation(3), random.choice([-2, -1, 1, 1, 3], 3)
    sizes = (np.array(shape) * abs(steps))[order]
    memory = bytearray(1 + sizes.prod() * kind.itemsize)
    whole = np.ndarray(sizes, kind, memory, offset=random.integers(2))
    whole[...] = random.integers(0, 100, sizes)
    return whole.transpose(order.argsort())[tuple(slice(None, None, step) for step in steps)]


def test_any_type_and_strides_give_the_same_series(library):
    random = np.random.default_rng(0)
    for _ in range(150):
        view = odd_view(random, random.integers(1, 6, 3))
        assert np.array_equal(library("read", "", view)["series"], view)
        pieces = [one[:, : 1 + i % view.shape[2]] for i, one in enumerate(view)]
        found = library("read", "", pieces)
        assert found["series"].ravel().tolist() == [x for one in pieces for x in one.ravel()]
        assert found["lengths"].tolist() == [one.shape[1] for one in pieces]
    signal, query = odd_view(random, (2, 3, 9000)), walks(0, 1, 3, 8)
    plain = library("search", "--top 3", signal.astype("f8"), query)
    assert_same(library("search", "--top 3", signal, query), plain)


@pytest.mark.parametrize("job", JOBS, ids=name_of)
@pytest.mark.sample(gpu=6)
def test_arrays_that_are_used_in_place_are_never_written(library, job):
    """They are floats in C order, on pages where a write would end the process."""
    function, words, *used = job

    def protected(name):
        series, labels = inputs()[name]
        if isinstance(series, list):
            return [library.data(series, labels)] * 2
        series = series.astype("f4")
        np.save(f"{name}.npy", series)
        mapped, strided = np.load(f"{name}.npy", mmap_mode="r"), np.asfortranarray(series)
        return library.data(mapped, labels), library.data(strided, labels)

    pairs = [protected(name) if name else (None, None) for name in used]
    assert_same(*(library(function, words, *given) for given in zip(*pairs, strict=True)))


def test_a_distance_is_the_matrixs_cell(library):
    a, b = walks(0, 1, 3, 100), walks(1, 1, 3, 100)
    for words in ("", "--radius 5% --znorm", "--metric twe", "--rotate", "--metric soft-dtw"):
        assert library.distance(words, a, b) == library("matrix", words, a, b)["distances"][0, 0]
    assert library.distance("--squared", np.array([0, 1, 2]), np.array([0, 0, 1, 4])) == 4


@pytest.mark.parametrize("device", ["library", "on_gpu"])
@pytest.mark.parametrize("job", KEEPING, ids=name_of)
@pytest.mark.sample(gpu=2 * len(KEEPING))
def test_kept_data_is_not_read_again(request, device, job):
    """Its samples are spoilt after the first call, which the header forbids, to see who reads."""
    library = request.getfixturevalue(device)
    function, words, *used = job
    words += " --prepare host"
    if "softmax" in words or ("--rotate" in words and device == "on_gpu"):
        words = "-k 2 --prepare host"
    side = function == "matrix"
    series, labels = inputs()[used[side]]
    if used[side] == "a":
        series = series.astype("f8")  # floats would be compared in place
    queries = inputs()[used[1 - side]][0]
    kept = library.data(series, labels, keep=True)
    for some in (queries[:1], queries[1:], queries):
        fresh = library.data(*inputs()[used[side]])
        calls = [(some, one) if side else (one, some) for one in (kept, fresh)]
        assert_same(*(library(function, words, *pair) for pair in calls))
        for one in series:
            one[...] = np.nan
    with pytest.raises(RefusedError, match=r"NaN|missing"):
        library(function, f"{words} --missing refuse", *calls[0])


def test_kept_data_is_prepared_again_when_it_must_be(library):
    series, queries = walks(0, 1, 1, 600) * 1e16, walks(1, 2, 1, 30)
    kept = library.data(series, keep=True)
    for function, words, some in [
        ("knn", "", queries),
        ("knn", "--znorm", queries),
        ("search", "--znorm --method window", queries),
        ("search", "--query-norm percentile", queries),
        ("knn", "--windows 30", queries),
        ("knn", "--windows 30", walks(2, 200, 1, 30)),
        ("knn", "--precision f64", queries),
        ("knn", "", queries),
    ]:
        assert_same(library(function, words, kept, some), library(function, words, series, some))
    with pytest.raises(RefusedError, match="could overflow"):
        library("knn", "", kept, walks(3, 1, 1, 100_000))


def test_kept_files_are_read_again_once_they_change(library):
    kept = library.data("set.npy", keep=True)
    for count in (3, 40):
        np.save("set.npy", series := walks(count, count, 9))
        assert library("knn", "", kept, series[-1:])["neighbor"].tolist() == [count - 1]


class Driver:
    """CUDA's driver, as other code in the process would use it."""

    def __init__(self):
        self.c, self.context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
        assert (
            self.c.cuInit(0) == self.c.cuDevicePrimaryCtxRetain(ctypes.byref(self.context), 0) == 0
        )
        assert self.c.cuCtxSetCurrent(self.context) == 0

    def upload(self, array):
        address, size = ctypes.c_void_p(), ctypes.c_size_t(array.nbytes)
        assert self.c.cuMemAlloc_v2(ctypes.byref(address), size) == 0
        assert self.c.cuMemcpyHtoD_v2(address, ctypes.c_void_p(array.ctypes.data), size) == 0
        assert self.c.cuCtxSynchronize() == 0
        return address.value


@pytest.mark.parametrize("kind", ["f4", "i2", "i8"])
def test_arrays_on_the_gpu_give_the_same(warpkin, on_gpu, kind):
    """The emulator's device memory is the host's."""
    upload = Driver().upload if warpkin.backend == "cuda" else lambda array: array.ctypes.data
    host = Library()
    for function, words, shape in [
        ("knn", "-k 2 --paths --znorm", (40, 2, 12)),
        ("search", "--top 2", (2, 2, 2500)),
    ]:
        whole, queries = (walks(0, *shape) * 9).astype(kind), (walks(1, 2, 2, 12) * 9).astype(kind)
        address, asked = upload(whole), on_gpu.data(queries, on_device=upload(queries))
        for view in (whole, whole[::-1, :, 1:]):
            first = address + view.ctypes.data - whole.ctypes.data
            data = on_gpu.data(view, keep=True, on_device=first)
            for _ in range(2):
                found = on_gpu(function, words, data, asked)
                assert_same(found, host(function, words, view, queries))
                if view is whole and kind != "i8":
                    assert found.summary["prepared_on"] == "device"


def test_a_long_subject_on_the_gpu_goes_in_parts(warpkin, on_gpu):
    upload = Driver().upload if warpkin.backend == "cuda" else lambda array: array.ctypes.data
    signal = walks(0, 1, 3, 50_000).astype("f4")
    query, words = signal[:, :, 45_000:45_004] + 0.01, "--query-norm none --stay 1 --skip 1"
    found = on_gpu("search", words, on_gpu.data(signal, on_device=upload(signal)), query)
    assert (found["start"].tolist(), found.summary["prepared_on"]) == ([45_000], "device")
    assert_same(found, Library()("search", words, signal, query))


def test_files_are_read_and_results_loaded(warpkin, library):
    Path("set.csv").write_text("up,1,5,3\ndown,3,,1\n")
    found = library("read", "--missing interpolate", "set.csv")
    assert found["series"].tolist() == [[[1, 5, 3]], [[3, 2, 1]]]
    assert found["labels"].tolist() == ["up", "down"]
    for job in (JOBS[0], JOBS[9], JOBS[16]):
        expected, _ = by_the_program(warpkin, job)
        loaded = library.load("out.h5")
        assert_same({name: loaded[name] for name in expected}, expected)
        assert loaded.texts["command_line"].startswith(f"warpkin {job[0]}")
    assert_same(library("knn", JOBS[0][1], "a.h5", inputs()["b"][0]), run(library, JOBS[0]))
    with pytest.raises(RefusedError, match="is HDF5, but not a result"):
        library.load("a.h5")


@pytest.mark.parametrize(
    ("words", "spoil"),
    [
        ("-k 99", lambda x: x),
        ("--metric nonsense", lambda x: x),
        ("", lambda x: np.where(x > 2, np.nan, x)),
        ("", lambda x: x[:, :1]),
        ("--metric ed", lambda x: x[..., 3:]),
        ("--series-column 1", lambda x: x),
    ],
)
def test_a_refusal_is_the_programs(warpkin, library, words, spoil):
    train, test = spoil(inputs()["a"][0]), inputs()["b"][0]
    refused = warpkin.attempt(
        f"knn {words} -o - --train", save("a.h5", train), "--test", save("b.h5", test)
    )
    with pytest.raises(RefusedError) as error:
        library("knn", words, library.data(train, name="a.h5"), library.data(test, name="b.h5"))
    assert (error.value.status, [error.value.message]) == (refused.code, refused.messages("error"))


def test_wrong_arguments_are_refused(library):
    series = inputs()["b"][0]
    for call, message in [
        (lambda: library("knn", "--checkpoint saved", series), "only for the program"),
        (lambda: library("knn", "--output out.csv", series), "only for the program"),
        (lambda: library("knn", "-o out.csv", series), "has no option '--o"),
        (lambda: library("search", "", series), "'queries' is NULL"),
        (lambda: library("knn", "", series[:0]), "no series"),
        (lambda: library.data(series[:, :, :0]), "has no samples"),
        (lambda: library.data(series[None]), "has 4 axes"),
        (lambda: library.data([series[0], series[1, :1]]), "series 1 has 1 channels"),
        (lambda: library.data(series, np.arange(3)), "has 9 series; give as many labels"),
        (lambda: library.data(series, np.full(9, np.nan)), "the labels of series 0"),
        (lambda: library("classify", "", series, series), "has no labels"),
        (lambda: library.distance("", series, series[:1]), "has 9 series"),
    ]:
        with pytest.raises(RefusedError, match=message):
            call()
    library("knn", "--header yes", series)
    assert library.warnings == ["--header has no effect, since no input is a text table; drop it"]


def test_a_struct_may_grow_while_its_new_fields_are_zero(library):
    class Later(Array):
        _fields_ = (("more", ctypes.c_int64),)

    def make(size, more):
        series, data = np.arange(5.0), library.data([])
        arrays = (Later * 2)()
        for array in arrays:
            ctypes.memmove(
                ctypes.byref(array), ctypes.byref(describe(series)), ctypes.sizeof(Array)
            )
            array.size, array.more = size, more
        library.c.warpkin_data_free(data)
        create = library.c.warpkin_data_from_arrays
        library.check(create(b"later", arrays, ctypes.c_int64(2), ctypes.byref(data.pointer)))
        return library("read", "", data)["series"]

    assert make(ctypes.sizeof(Later), 0).tolist() == [[[0, 1, 2, 3, 4]]] * 2
    with pytest.raises(RefusedError, match="use a later library"):
        make(ctypes.sizeof(Later), 1)
    with pytest.raises(RefusedError, match="set that field to its sizeof"):
        make(0, 0)


def test_axes_are_refused_for_arrays(library):
    with pytest.raises(RefusedError, match="--axes is for files"):
        library("knn", "--axes series,time,channel", walks(0, 4, 2, 8))


def test_the_headers_version_is_the_librarys(library):
    header = (ROOT / "src/api/warpkin.h").read_text()
    parts = re.findall(r"#define WARPKIN_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)", header)
    library.c.warpkin_version.restype = ctypes.c_char_p
    assert ".".join(parts) == library.c.warpkin_version().decode()
