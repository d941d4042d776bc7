"""The classifiers softmax and minirocket, against scikit-learn, aeon and published accuracies."""

import gzip
import re
from pathlib import Path

import numpy as np
import pytest
import scipy
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, RidgeClassifierCV
from sklearn.preprocessing import StandardScaler

from harness import PROGRAM, ROOT, Warpkin, archive_sets, column, execute, save, walks
from minirocket_peer import KERNELS, transform
from stopping import CHECKPOINTS, signalled, stop

SETS = "classify --train a.h5 --test b.h5 --probabilities -o - --classifier"
SOLVERS = {
    "softmax": "softmax",
    "ridge": "minirocket",
    "minirocket with iterations": "minirocket --iterations 6",
}
COMPARED = ("knn", "centroid", "softmax", "minirocket")
each_solver = pytest.mark.parametrize("classifier", SOLVERS.values(), ids=SOLVERS)


@pytest.fixture(autouse=True)
def lapack(backend, monkeypatch):
    """A GPU machine is not set up for the tests, so it may have no LAPACK but SciPy's."""
    if backend == "cuda" and (bundled := bundled_openblas()):
        monkeypatch.setenv("WARPKIN_LAPACK", bundled)


def bundled_openblas():
    found = Path(scipy.__file__).parents[1].glob("scipy.libs/libscipy_openblas*")
    return next(map(str, found), None)


def save_classes(count, tests, channels, length, classes=3):
    """Walks to which each class adds its own level and noise. Returns both sets, and labels."""
    labels = np.arange(count + tests) % classes
    noise = np.random.default_rng(1).standard_normal((count + tests, channels, length))
    series = walks(0, *noise.shape) + labels[:, None, None] * (1 + noise / 2)
    series = (series * 10.0 ** np.arange(channels)[:, None] ** 0.5).astype("f4")
    save("a.h5", series[:count], labels[:count])
    save("b.h5", series[count:], labels[count:])
    return series[:count], series[count:], labels[:count]


def probabilities(run):
    rows = run.rows
    return np.stack([column(rows, name) for name in rows[0] if name.startswith("p_")], axis=1)


def logistic_regression(train, test, labels):
    """As docs/classifiers.md defines it, for standardised features."""
    model = LogisticRegression(C=50 / train.shape[1], tol=1e-8, max_iter=2000)
    return model.fit(train, labels).predict_proba(test)


@pytest.mark.parametrize("shape", [(1, 30), (3, 7), (2, 1)], ids=str)
def test_softmax_is_scikit_learn_s_logistic_regression(warpkin, shape):
    train, test, labels = save_classes(150, 40, *shape)
    deviations = np.sqrt(train.var(axis=0).mean(axis=1, keepdims=True))
    flat = [((x - train.mean(axis=0)) / deviations).reshape(len(x), -1) for x in (train, test)]
    run = warpkin(f"{SETS} softmax")
    assert "which converged" in run.summary["model"]
    expected = logistic_regression(*(x.astype("f8") for x in flat), labels)
    np.testing.assert_allclose(probabilities(run), expected, atol=0.01)
    assert np.array_equal(column(run.rows, "prediction"), probabilities(run).argmax(axis=1))


@pytest.mark.slow
def test_softmax_on_mnist_is_as_accurate_as_scikit_learn(warpkin, shared):
    def load(name, header):
        data = gzip.decompress((shared / "data/series/mnist" / name).read_bytes())
        return np.frombuffer(data, "u1", offset=header)

    images = load("t10k-images-idx3-ubyte.gz", 16).reshape(-1, 784)
    labels = load("t10k-labels-idx1-ubyte.gz", 8)
    save("a.h5", images[:9000], labels[:9000])
    save("b.h5", images[9000:], labels[9000:])
    peer = LogisticRegression(max_iter=1000).fit(images[:9000] / 255, labels[:9000])
    accuracy = float(warpkin(f"{SETS} softmax").summary["accuracy"])
    assert accuracy == pytest.approx(peer.score(images[9000:] / 255, labels[9000:]), abs=0.01)


@pytest.mark.parametrize(
    ("name", "published"),
    [("GunPoint", 0.9933), ("ArrowHead", 0.8629), ("ItalyPowerDemand", 0.9631)],
)
def test_minirocket_has_the_published_accuracy(warpkin, shared, name, published):
    run = warpkin("classify --classifier minirocket", *archive_sets(shared, name))
    assert float(run.summary["accuracy"]) == pytest.approx(published, abs=0.02)


def padded_outputs(series, convolution, step):
    weights = np.zeros(8 * step + 1)
    weights[::step] = -1
    weights[convolution["taps"] * step] = 2
    total = series[convolution["channels"][: convolution["channel_count"]]].sum(axis=0)
    return np.correlate(np.pad(total, 4 * step), weights)


@pytest.mark.parametrize("shape", [(1, 9), (1, 150), (12, 40)], ids=str)
def test_features_and_biases_follow_the_definition(backend, shape):
    """Sums of small whole numbers are exact in any order."""
    series = np.random.default_rng(0).integers(-20, 20, (4, *shape)).astype("f8")
    ours = transform(backend, series)
    shares = np.arange(1, 9997) * (1 + 5**0.5) / 2 % 1
    assert len({tuple(taps) for taps in ours.convolutions["taps"]}) == KERNELS
    assert set(ours.convolutions["channel_count"]) == set(range(1, min(shape[0], 9) + 1))
    first = 0
    for index, convolution in enumerate(ours.convolutions):
        step, count, _ = ours.dilations[index // KERNELS]
        features = slice(first, first := first + count)
        biases = ours.rocket["biases"][features]
        outputs = padded_outputs(series[convolution["example"]], convolution, step)
        np.testing.assert_allclose(biases, np.quantile(outputs, shares[features]), atol=1e-3)
        margin = (index // KERNELS + index % KERNELS) % 2 * 4 * step
        outputs = padded_outputs(series[1], convolution, step)[margin : shape[1] - margin]
        assert np.array_equal(ours.counts[1, features], (outputs[:, None] > biases).sum(axis=0))
    assert first == len(shares)


@pytest.mark.slow  # aeon may compile for half a minute
@pytest.mark.usefixtures("without_gpu")
@pytest.mark.parametrize("shape", [(1, 9), (1, 24), (1, 128), (1, 777), (6, 100)], ids=str)
def test_features_equal_aeon_s_given_the_same_biases(shape):
    series = walks(0, 5, *shape).astype("f4")
    ours = transform("cpu", series)
    assert np.array_equal(ours.shares(ours.counts), ours.as_aeon(series).transform(series))


@pytest.mark.slow
def test_counts_of_a_long_series_lose_their_lowest_bit(backend):
    series = np.stack([np.resize(cycle, (1, 66_000)) for cycle in ([1, 0], [1, 0, 0])])
    ours = transform(backend, series)
    outputs = padded_outputs(series[1], ours.convolutions[0], 1)
    biases = ours.rocket["biases"][: ours.dilations[0]["biases"]]
    assert np.array_equal(ours.counts[1, : len(biases)], (outputs[:, None] > biases).sum(0) // 2)
    assert ours.counts.max() >= 2**15


def standardised_features(warpkin, train):
    counts = transform(warpkin.backend, train).counts.astype("f8")
    return StandardScaler().fit_transform(counts)


@pytest.mark.parametrize(("channels", "length"), [(1, 10), (2, 40)])
def test_ridge_is_scikit_learn_s(warpkin, channels, length):
    train, _, labels = save_classes(60, 1, channels, length)
    features = standardised_features(warpkin, train)
    peer = RidgeClassifierCV(np.logspace(-3, 3, 10)).fit(features, labels)
    run = warpkin(f"{SETS} minirocket".replace("b.h5", "a.h5"))
    assert run.summary["model"].endswith(f"alpha {peer.alpha_:.3g}")
    # The probabilities are the softmax of one multiple of the scores.
    scores, found = peer.decision_function(features), probabilities(run)
    gain = np.log(found[0, 0] / found[0, 1]) / (scores[0, 0] - scores[0, 1])
    assert gain > 0
    np.testing.assert_allclose(found, softmax(gain * scores, axis=1), rtol=1e-4)


def test_ridge_s_probabilities_are_calibrated(warpkin):
    save_classes(150, 600, 1, 12)
    run = warpkin(f"{SETS} minirocket")
    accuracy = float(run.summary["accuracy"])
    assert 0.5 < accuracy < 0.9
    assert probabilities(run).max(axis=1).mean() == pytest.approx(accuracy, abs=0.1)


def test_minirocket_with_iterations_is_logistic_regression(warpkin):
    train, _, labels = save_classes(30, 1, 1, 20)
    features = standardised_features(warpkin, train)
    run = warpkin(f"{SETS} minirocket --iterations 500".replace("b.h5", "a.h5"))
    expected = logistic_regression(features, features, labels)
    np.testing.assert_allclose(probabilities(run), expected, atol=0.01)


def test_a_large_set_gets_logistic_regression_and_needs_no_lapack(warpkin):
    series = np.resize(walks(0, 2, 9), (2049, 9))
    save("a.h5", series, np.arange(2049) % 2)
    save("b.h5", series[:4], np.arange(4) % 2)
    summary = warpkin(f"{SETS} minirocket", env={"WARPKIN_LAPACK": "absent.so"}).summary
    assert summary["model"].startswith("logistic regression on 9996 features")
    assert summary["correct"] == "4"


def test_running_out_of_the_default_iterations_gets_a_warning(warpkin):
    """Classes that depend on the fine detail of smooth series make an ill-conditioned problem."""
    series = walks(0, 4000, 20).cumsum(axis=1)
    save("a.h5", series, np.diff(series)[:, 9:].argmax(axis=1))
    save("b.h5", series[:1])
    (warning,) = warpkin(f"{SETS} softmax").messages("warning")
    assert "not converged after 200 iterations" in warning
    assert not warpkin(f"{SETS} softmax --iterations 200").messages("warning")


def test_the_seed_changes_minirocket(warpkin):
    save_classes(12, 3, 1, 20)
    assert len({warpkin(f"{SETS} minirocket --seed {seed}").out for seed in (1, 1, 2)}) == 2


@each_solver
def test_probabilities_are_the_same_on_any_ranks_threads_and_back_end(warpkin, gpu, classifier):
    save_classes(14, 2, 2, 19)
    words = f"{SETS} {classifier}"
    table = Warpkin("reference")(words).out
    assert gpu(words).out == table
    assert warpkin(f"{words} --threads 1", ranks=3).out == table
    assert Warpkin("cpu")(f"{words} --threads 3", env={"WARPKIN_SIMD": "portable"}).out == table


@each_solver
def test_a_rank_may_have_no_series(warpkin, classifier):
    save_classes(2, 1, 1, 12, classes=2)
    words = f"{SETS} {classifier}"
    assert warpkin(words, ranks=3).out == warpkin(words).out


@each_solver
@pytest.mark.sample(gpu=1)
def test_a_job_resumes_on_other_ranks_from_every_stage(warpkin, classifier):
    save_classes(12, 1, 1, 12)
    words = f"classify --train a.h5 --folds 2 --probabilities --classifier {classifier}"
    words += " --iterations 3" * (classifier == "softmax")
    model = warpkin(f"{words} -o whole.csv").summary["model"]
    stop(warpkin, f"{words} -o r.csv", ranks=2)
    # Each of these runs does one unit of work, and is stopped.
    runs = (
        warpkin.attempt(f"{words} {CHECKPOINTS} -o r.csv", through=signalled()) for _ in range(99)
    )
    assert next(run for run in runs if run.code != 75).summary["model"] == model
    assert Path("r.csv").read_bytes() == Path("whole.csv").read_bytes()


@pytest.mark.usefixtures("without_gpu")
@pytest.mark.parametrize(
    ("classifier", "count", "length"),
    [("softmax --iterations 2", 1500, 10_000), ("minirocket --iterations 2", 2000, 9)],
)
def test_features_beyond_the_memory_limit_go_in_tiles(warpkin, classifier, count, length):
    series = np.resize(np.random.default_rng(0).integers(-99, 99, 99_991, "i1"), (count, length))
    save("a.h5", series, np.arange(count) % 2)
    save("b.h5", series[:50])
    words = f"{SETS} {classifier} --threads 1"
    (refusal,) = warpkin.attempt(f"{words} --memory 1M").messages("error")
    limit = int(re.search(r"give each rank (\d+)M", refusal)[1]) + 8
    tiled = warpkin(f"{words} --memory {limit}M")
    assert int(tiled.summary["tiles"]) > 1
    assert not tiled.messages("warning")
    assert tiled.out == warpkin(words).out


@each_solver
def test_a_dry_run_plans_less_memory_for_more_ranks(warpkin, classifier):
    save_classes(2000, 5, 1, 1000 if classifier == "softmax" else 9)
    plans = [warpkin(f"{SETS} {classifier} --dry-run --ranks {n}").summary for n in (1, 8)]
    name = "memory_mb" if warpkin.backend == "cpu" else "device_memory_mb"
    assert int(plans[0][name]) > int(plans[1][name]) > 0


@each_solver
def test_one_class_is_always_predicted(warpkin, classifier):
    save("a.h5", walks(0, 1, 12), [7])
    save("b.h5", walks(1, 2, 12))
    rows = warpkin(f"{SETS} {classifier}").rows
    assert [(row["prediction"], row["p_7"]) for row in rows] == [("7", "1")] * 2


@each_solver
@pytest.mark.parametrize("level", [0, 0.1])
def test_equal_series_get_the_commonest_class(warpkin, classifier, level):
    save("a.h5", np.full((6, 12), level), [0, 1, 1, 2, 1, 0])
    save("b.h5", walks(1, 2, 12))
    run = warpkin(f"{SETS} {classifier}")
    assert set(column(run.rows, "prediction")) == {1}
    np.testing.assert_allclose(probabilities(run).sum(axis=1), 1)


@pytest.mark.parametrize(("scale", "offset"), [(2.0**-1000, 0), (2.0**400, 0), (1, 2.0**30)])
def test_softmax_ignores_a_channel_s_unit_and_level(warpkin, scale, offset):
    series = np.random.default_rng(0).integers(0, 256, (30, 8)).astype("f8")
    tables = set()
    for values in (series, series * scale + offset):
        save("a.h5", values[:24], np.arange(24) % 3)
        save("b.h5", values[24:])
        tables.add(warpkin(f"{SETS} softmax --precision f64").out)
    assert len(tables) == 1


@pytest.mark.parametrize("classifier", ["softmax", "minirocket"])
@pytest.mark.parametrize(
    ("train", "test", "mention"),
    [
        ([(1, 12), (1, 13)], [(1, 12)], "use --classifier knn"),
        ([(1, 12), (1, 12)], [(1, 12), (1, 11)], "use --classifier knn"),
        ([(1, 12), (1, 12)], [(1, 14)], "b.h5 is 1 x 1 x 14"),
        ([(2, 12), (2, 12)], [(1, 12)], "channels"),
    ],
)
def test_series_of_different_shapes_are_refused(warpkin, classifier, train, test, mention):
    save("a.h5", [walks(0, *shape) for shape in train], [0, 1])
    save("b.h5", [walks(0, *shape) for shape in test])
    warpkin.refuses(3, [mention], f"{SETS} {classifier}")


def test_what_minirocket_cannot_take_is_refused(warpkin):
    save_classes(6, 1, 1, 8)
    warpkin.refuses(3, ["length 8", "length 9"], f"{SETS} minirocket", ranks=2)
    save_classes(6, 1, 1, 9)
    warpkin.refuses(2, ["float32"], f"{SETS} minirocket --precision f64")


@pytest.mark.parametrize(("library", "cause"), [("absent.so", "No such"), ("libm.so.6", "dsyevd")])
def test_a_missing_lapack_is_named(warpkin, library, cause):
    save_classes(6, 1, 1, 9)
    warpkin.refuses(4, ["LAPACK", cause], f"{SETS} minirocket", env={"WARPKIN_LAPACK": library})


def test_openblas_gives_the_same_bits_with_any_threads(warpkin):
    if not bundled_openblas():
        pytest.skip("this SciPy has no OpenBLAS of its own")
    save_classes(300, 5, 1, 9)
    chosen = {"WARPKIN_LAPACK": bundled_openblas()}
    runs = [warpkin(f"{SETS} minirocket", env=chosen | {"OPENBLAS_NUM_THREADS": n}) for n in "12"]
    assert runs[0].out == runs[1].out


def compare_classifiers(folder, backends):
    env = {"WARPKIN": str(PROGRAM), "BACKENDS": backends, "CLASSIFIERS": " ".join(COMPARED)}
    return execute([ROOT / "jobs" / "compare-classifiers.sh", "a result", folder], env)


def save_images(mnist, cifar, count):
    """Both as MNIST and as CIFAR-10. The class lights a band of pixels."""
    labels = np.arange(count, dtype="u1") % 2
    pixels = np.random.default_rng(count).integers(0, 99, (count, 16), "u1")
    pixels[labels == 1, 4:8] += 150
    sizes = np.array([0x803, count, 4, 4, 0x801, count], ">u4").tobytes()
    Path(f"mnist/{mnist}-images-idx3-ubyte.gz").write_bytes(
        gzip.compress(sizes[:16] + pixels.tobytes())
    )
    Path(f"mnist/{mnist}-labels-idx1-ubyte.gz").write_bytes(
        gzip.compress(sizes[16:] + labels.tobytes())
    )
    for batch in cifar:
        np.column_stack([labels, pixels.repeat(192, axis=1)]).tofile(f"cifar/{batch}.bin")


@pytest.mark.parametrize(
    ("folder", "training", "beside"), [("mnist", 12, ["reference"]), ("cifar", 24, [])]
)
def test_the_script_sets_classifiers_side_by_side(warpkin, folder, training, beside):
    Path("mnist").mkdir()
    Path("cifar").mkdir()
    save_images("train", ["data_batch_1", "data_batch_2"], 12)
    save_images("t10k", ["test_batch"], 4)
    run = compare_classifiers(folder, " ".join([warpkin.backend, *beside]))
    assert run.code == 0, run.err
    rows = [line.split() for line in run.out.splitlines()[1:]]
    assert {(row[0], row[2]) for row in rows} == {(name, "1.0000") for name in COMPARED}
    assert [row[4] for row in rows] == ["-", *["yes"] * len(beside)] * len(COMPARED)
    assert f"train_shape: {training} x" in Path(f"a result/knn-{warpkin.backend}.txt").read_text()


def test_the_script_names_the_files_that_it_needs(warpkin):
    run = compare_classifiers(".", "cpu")
    assert run.code == 3
    assert "t10k-images-idx3-ubyte or test_batch.bin" in run.err
