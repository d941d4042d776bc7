"""The cluster and average commands and the centroid classifier, against peers and definitions."""

import io
from pathlib import Path

import h5py
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from harness import Warpkin, archive_sets, column, little_memory, read_csv, save, walks
from stopping import CHECKPOINTS, signalled, stop, table_in

F64 = "--precision f64"


def series_in(name):
    """A data set's series, each as (channels, length)."""
    with h5py.File(name) as file:
        if "X" in file:
            return list(file["X"][:].astype(float))
        return [one.T for one in np.split(file["values"][:].astype(float), file["offsets"][1:-1])]


def unequal_walks(seed, count, channels, shortest, longest):
    lengths = np.random.default_rng(seed).integers(shortest, longest + 1, count)
    return [walks(seed + i, channels, length) for i, length in enumerate(lengths)]


def for_tslearn(series):
    from tslearn.utils import to_time_series_dataset

    return to_time_series_dataset([one.T for one in series])


def distances(warpkin, words):
    warpkin(f"matrix {words} -o matrix.h5")
    with h5py.File("matrix.h5") as file:
        return file["distance"][:]


PEER_CASES = {
    "walks": (lambda: walks(0, 40, 1, 24), None),
    "ties": (lambda: np.random.default_rng(0).integers(0, 3, (32, 1, 16)).astype(float), None),
    "channels in a band": (lambda: walks(1, 30, 5, 20), 3),
    "unequal lengths": (lambda: unequal_walks(2, 30, 2, 12, 20), None),
}


def peer_case(name):
    """The series, and the band as an option and as tslearn takes it."""
    make, radius = PEER_CASES[name]
    series = make()
    save("a.h5", series)
    band = {"global_constraint": "sakoe_chiba", "sakoe_chiba_radius": radius}
    return (series, f"--radius {radius}", band) if radius else (series, "", None)


@pytest.mark.slow
@pytest.mark.parametrize("name", PEER_CASES)
def test_dba_equals_tslearn(warpkin, name):
    barycenters = pytest.importorskip("tslearn.barycenters")
    series, option, band = peer_case(name)
    starts = [series[3]] if name == "unequal lengths" else [series[3], None]
    for start in starts:
        init = "" if start is None else f"--init {save('init.h5', start[None])}"
        warpkin(f"average a.h5 {init} {option} {F64} -o c.h5")
        expected = barycenters.dtw_barycenter_averaging_petitjean(
            for_tslearn(series),
            init_barycenter=None if start is None else start.T,
            metric_params=band,
        )
        np.testing.assert_allclose(series_in("c.h5")[0], expected.T, rtol=0, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["walks", "channels in a band"])
def test_kmeans_equals_tslearn(warpkin, name):
    clustering = pytest.importorskip("tslearn.clustering")
    series, option, band = peer_case(name)
    save("init.h5", series[:3])
    run = warpkin(f"cluster a.h5 -k 3 --init init.h5 {option} {F64} --centers c.h5 -o -")
    peer = clustering.TimeSeriesKMeans(
        3, metric="dtw", metric_params=band, init=for_tslearn(series[:3])
    ).fit(for_tslearn(series))
    assert list(column(run.rows, "cluster", int)) == list(peer.labels_)
    assert int(run.summary["iterations"]) == peer.n_iter_ > 1
    assert float(run.summary["inertia"]) / len(series) == pytest.approx(peer.inertia_)
    centers = peer.cluster_centers_.transpose(0, 2, 1)
    np.testing.assert_allclose(series_in("c.h5"), centers, rtol=0, atol=1e-12)


def cells_of(path):
    return np.array([cell.split(":") for cell in path.split()], int)


@pytest.mark.parametrize(
    "metric",
    [
        "dtw --radius 2",
        "dtw --slope 2",
        "dtw-i",
        "wdtw:g=0.2",
        "adtw:penalty=0.4",
        "msm",
        "twe:nu=0.1,lambda=50",
    ],
)
def test_a_step_averages_along_the_paths_that_knn_gives(warpkin, metric):
    """The start is far from the series, so the step lowers the cost under every metric. With a low
    lambda, TWE deletes from both series in a row, and only rounding decides the order."""
    series, start = unequal_walks(3, 12, 2, 9, 14), 4 + walks(4, 1, 2, 11) * 5
    save("a.h5", series), save("init.h5", start)
    options = f"--metric {metric} {F64}"
    found = warpkin(f"knn --train init.h5 --test a.h5 --paths {options} -o -").rows
    sums, counts = np.zeros((2, 2, 11))
    for one, row in zip(series, found, strict=True):
        paths = row["path"].split("|")
        for channel in range(2):
            times, places = cells_of(paths[channel % len(paths)]).T
            np.add.at(sums[channel], places, one[channel, times])
            np.add.at(counts[channel], places, 1)
    run = warpkin(f"average a.h5 --init init.h5 --iterations 1 {options} -o c.h5")
    np.testing.assert_allclose(series_in("c.h5")[0], sums / counts, rtol=0, atol=1e-13)
    power = 1 if metric[:3] in ("msm", "twe") else 2
    costs = distances(warpkin, f"a.h5 c.h5 {options}") ** power
    assert float(run.summary["inertia"]) == pytest.approx(costs.sum(), 1e-12)


def derivatives(series):
    return (series[..., 2:] + 2 * series[..., 1:-1] - 3 * series[..., :-2]) / 4


@pytest.mark.parametrize("metric", ["dtw", "wdtw", "dtw-i"])
def test_the_average_of_derivatives_is_that_of_the_derived_series(warpkin, metric):
    series, start = unequal_walks(3, 12, 2, 9, 14), walks(4, 2, 2, 11)
    labels, words = np.arange(12) % 2, f"--by-label --iterations 3 {F64} -o c.h5 --metric"
    save("a.h5", [derivatives(one) for one in series], labels), save("i.h5", derivatives(start))
    plain = warpkin(f"average a.h5 --init i.h5 {words} {metric}")
    expected = np.array(series_in("c.h5"))
    save("a.h5", series, labels), save("i.h5", start)
    derived = warpkin(f"average a.h5 --init i.h5 {words} {metric.replace('dtw', 'ddtw')}")
    centers = np.array(series_in("c.h5"))
    np.testing.assert_allclose(derivatives(centers), expected, rtol=0, atol=1e-12)
    np.testing.assert_allclose(centers.mean(-1), start.mean(-1), rtol=0, atol=1e-12)
    assert float(derived.summary["inertia"]) == pytest.approx(float(plain.summary["inertia"]))


def test_centres_that_only_assign_stay_as_they_are(warpkin):
    save("a.h5", walks(0, 2, 8)), save("init.h5", walks(1, 5, 8))
    run = warpkin("cluster a.h5 -k 5 --init init.h5 --iterations 0 -o -")
    nearest = warpkin("knn --train init.h5 --test a.h5 -o -").rows
    assert [(row["cluster"], row["distance"]) for row in run.rows] == [
        (row["neighbor"], row["distance"]) for row in nearest
    ]
    assert not run.messages("warning")


def test_a_step_that_raises_the_cost_is_undone(warpkin):
    """Under MSM the median of these is better than their mean."""
    save("a.h5", np.array([0.0, 0, 0, 8])[:, None, None] * np.ones(5))
    save("init.h5", np.zeros((1, 1, 5)))
    for iterations in (1, 5):
        words = f"average a.h5 --init init.h5 --metric msm:c=9 --iterations {iterations} -o c.h5"
        assert float(warpkin(words).summary["inertia"]) == 40
        assert not series_in("c.h5")[0].any()


def test_euclidean_averages_are_the_classes_means(warpkin):
    series = walks(5, 30, 3, 7) * [[1e-6], [1], [1e6]]
    labels = np.array([10, 2, 7] * 10)
    save("a.h5", series, labels)
    run = warpkin(f"average a.h5 --by-label --metric ed {F64} -o c.h5")
    means = np.array([series[labels == label].mean(0) for label in (2, 7, 10)])
    np.testing.assert_allclose(series_in("c.h5"), means, rtol=1e-11)
    with h5py.File("c.h5") as file:
        assert list(file["y"]) == [2, 7, 10]
    assert (run.summary["iterations"], run.summary["converged"]) == ("0", "yes")


def test_euclidean_kmeans_is_lloyds_algorithm(warpkin):
    from sklearn.cluster import KMeans

    points = walks(6, 300, 8)
    save("a.h5", points), save("init.h5", points[:5])
    run = warpkin(f"cluster a.h5 -k 5 --metric ed --init init.h5 {F64} --centers c.h5 -o -")
    peer = KMeans(5, init=points[:5], tol=0).fit(points)
    assert list(column(run.rows, "cluster", int)) == list(peer.labels_)
    np.testing.assert_allclose(np.squeeze(series_in("c.h5")), peer.cluster_centers_, atol=1e-12)


@pytest.mark.parametrize("method", ["kmeans", "kmedoids"])
def test_centres_serve_knn_and_init(warpkin, method):
    labels = np.arange(60) % 4
    save("a.h5", unequal_walks(7, 60, 2, 10, 16), labels)
    run = warpkin(f"cluster a.h5 -k 5 --method {method} --centers c.h5 -o r.h5")
    nearest = warpkin("knn --train c.h5 --test a.h5 -o -").rows
    with h5py.File("r.h5") as file:
        clusters, apart, attributes = file["cluster"][:], file["distance"][:], dict(file.attrs)
    assert list(column(nearest, "neighbor", int)) == list(clusters)
    assert list(column(nearest, "distance")) == list(apart)
    inertia = float(run.summary["inertia"])
    assert inertia == pytest.approx((apart ** (2 if method == "kmeans" else 1)).sum(), 1e-12)
    rand = float(run.summary["adjusted_rand"])
    assert rand == pytest.approx(adjusted_rand_score(labels, clusters), abs=1e-6)

    def listed(name):
        return np.loadtxt(io.StringIO(attributes[name]), delimiter=",", skiprows=1)[:, 1]

    assert list(listed("cluster_sizes")) == list(np.bincount(clusters))
    history = listed("cluster_inertia")
    assert len(history) == int(run.summary["iterations"]) + 1
    assert history[0] > history[-1] == inertia
    assert np.all(np.diff(history) <= 1e-6 * inertia)
    last = attributes["cluster_centers"].splitlines()[-1].split(",")
    assert list(np.array(last, "f4")) == [4, 1, *series_in("c.h5")[4][1]]
    again = warpkin(f"cluster a.h5 -k 5 --method {method} --init c.h5 --iterations 0 -o -")
    assert list(column(again.rows, "cluster", int)) == list(clusters)
    assert (run.summary["converged"], again.summary["converged"]) == ("yes", "no")


def test_kmeans_plus_plus_finds_small_far_clusters(warpkin):
    """Uniform draws would nearly always miss them."""
    levels = np.repeat([0, 100, 200, 300], [194, 2, 2, 2])
    save("a.h5", levels[:, None] + walks(8, 200, 6) / 9, levels)
    for seed in range(3):
        run = warpkin(f"cluster a.h5 -k 4 --seed {seed} --iterations 0 -o r.csv")
        assert float(run.summary["adjusted_rand"]) == 1


@pytest.mark.parametrize(("method", "iterations"), [("kmeans", 1), ("kmedoids", 0)])
def test_restarts_keep_the_best(warpkin, method, iterations):
    save("a.h5", walks(9, 70, 10))
    words = f"cluster a.h5 -k 9 --method {method} --iterations {iterations} -o -"
    runs = [warpkin(f"{words} --restarts {restarts}") for restarts in (1, 3, 9)]
    inertias = [float(run.summary["inertia"]) for run in runs]
    assert inertias[0] >= inertias[1] >= inertias[2] != inertias[0]
    power = 2 if method == "kmeans" else 1
    assert inertias == pytest.approx([(column(r.rows, "distance") ** power).sum() for r in runs])
    assert warpkin(f"{words} --seed 1").out != runs[0].out


def test_an_empty_cluster_takes_the_farthest_series(warpkin):
    save("a.h5", np.array([0.0, 1, 2, 50, 9])[:, None] * np.ones(3))
    save("init.h5", np.array([1.0, 1, -999])[:, None] * np.ones(3))
    run = warpkin("cluster a.h5 -k 3 --init init.h5 -o -")
    assert list(column(run.rows, "cluster", int)) == [0, 0, 0, 1, 2]


@pytest.mark.parametrize(
    ("k", "metric"),
    [(1, "dtw"), (2, "ed --squared"), (7, "dtw --radius 2"), (6, "lcss"), (4, "soft-dtw")],
)
def test_kmedoids_leaves_no_improving_swap(warpkin, k, metric):
    save("a.h5", walks(10, 90, 14))
    run = warpkin(f"cluster a.h5 -k {k} --method kmedoids --metric {metric} -o -")
    matrix = distances(warpkin, f"a.h5 --metric {metric}")
    medoids, clusters = column(run.rows, "medoid", int), column(run.rows, "cluster", int)
    chosen = np.unique(medoids)
    assert list(chosen[clusters]) == list(medoids)
    assert list(clusters[chosen]) == list(range(k))
    nearest = matrix[chosen].min(0)
    assert list(column(run.rows, "distance")) == list(nearest) == list(matrix[medoids, range(90)])
    for slot in range(k):
        others = matrix[np.delete(chosen, slot)].min(0, initial=np.inf)
        assert np.minimum(matrix, others).sum(1).min() >= nearest.sum() * (1 - 1e-12)
    assert (run.summary["exact"], run.summary["converged"]) == ("yes", "yes")


def test_a_matrix_that_does_not_fit_is_sampled_and_called_inexact(warpkin):
    centers = np.random.default_rng(11).integers(0, 5, 9000)
    save("a.h5", 20 * centers[:, None] + walks(11, 9000, 3), centers)
    words = "cluster a.h5 -k 5 --method kmedoids --metric ed"
    memory = little_memory(warpkin.backend, 30e6)
    run = warpkin(f"{words} {memory} -o -")
    assert "not exact" in run.messages("warning")[0]
    assert (run.summary["exact"], run.summary["sample"]) == ("no", "2000")
    assert float(run.summary["adjusted_rand"]) > 0.99
    asked = warpkin(f"{words} --sample 2000 -o -")
    assert (asked.out, asked.messages("warning")) == (run.out, [])
    warpkin.refuses(4, "does not fit", f"{words} {memory} --sample 9000 -o -")


def test_the_centroid_classifier_takes_the_nearest_average(warpkin, shared):
    sets = archive_sets(shared, "BasicMotions")
    run = warpkin("classify --classifier centroid --probabilities -o -", *sets)
    warpkin("average --by-label -o c.h5", sets[1])
    nearest = warpkin("classify --train c.h5 -o -", *sets[2:])
    for name in ("prediction", "distance"):
        assert column(run.rows, name, str).tolist() == column(nearest.rows, name, str).tolist()
    assert float(run.summary["accuracy"]) > 0.9
    warpkin("matrix -o m.h5", sets[3], "c.h5")
    with h5py.File("m.h5") as matrix, h5py.File("c.h5") as centers:
        weights, names = 1 / matrix["distance"][:], centers["y"].asstr()[:]
    found = np.column_stack([column(run.rows, f"p_{name}") for name in names])
    np.testing.assert_allclose(found, weights / weights.sum(1, keepdims=True), rtol=1e-12)


JOBS = {
    "kmeans": "cluster a.h5 -k 3 --restarts 2 --iterations 2 --dba-steps 2 --centers c.h5",
    "derivatives": "cluster u.h5 -k 3 --metric ddtw --radius 2 --iterations 2 --centers c.h5",
    "init": f"cluster a.h5 -k 3 --init init.h5 --iterations 2 --znorm {F64} --centers c.h5",
    "kmedoids": "cluster u.h5 -k 4 --method kmedoids --restarts 2 --centers c.h5",
    "sample": "cluster a.h5 -k 3 --method kmedoids --sample 20 --init init.h5 --centers c.h5",
    "average": "average u.h5 --by-label --metric msm --iterations 3",
    "centroid": "classify --classifier centroid --train u.h5 --folds 2 --iterations 2",
}


def save_inputs():
    labels = np.arange(45) % 3
    save("a.h5", walks(12, 45, 2, 18), labels)
    save("u.h5", unequal_walks(13, 45, 1, 9, 20), labels)
    save("init.h5", walks(14, 3, 2, 15))


def outcome(warpkin, words, **options):
    """Every file that the job writes, and its figures."""
    Path("c.h5").unlink(missing_ok=True)
    summary = warpkin(f"{words} -o r.h5", **options).summary
    tables = [table_in(name)[1] for name in ("r.h5", "c.h5") if Path(name).exists()]
    return tables, [summary.get(name) for name in ("inertia", "iterations", "converged")]


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.sample(cpu=4)
def test_the_result_is_the_same_everywhere(warpkin, gpu, job):
    save_inputs()
    expected = outcome(Warpkin("reference"), JOBS[job])
    assert outcome(Warpkin("cpu"), f"{JOBS[job]} --threads 3") == expected
    assert outcome(gpu, JOBS[job]) == expected
    assert outcome(warpkin, JOBS[job], ranks=3) == expected


@pytest.mark.parametrize("method", ["kmeans", "kmedoids"])
def test_ranks_may_outnumber_the_series(warpkin, method):
    save("a.h5", walks(15, 2, 6))
    words = f"cluster a.h5 -k 2 --method {method} -o -"
    run = warpkin(words, ranks=3)
    assert run.out == warpkin(words).out
    assert float(run.summary["inertia"]) == 0


@pytest.mark.parametrize("how", ["--prune bounds", "--prune bounds --metric adtw", "gpu"])
def test_pruning_changes_no_assignment(warpkin, gpu, how):
    save("a.h5", walks(16, 160, 32))
    program, how = (gpu, "--prune bounds") if how == "gpu" else (Warpkin("cpu"), how)
    words = "cluster a.h5 -k 12 --iterations 2 --dba-steps 1 --radius 4 -o -"
    pruned = program(f"{words} {how}")
    assert pruned.out == warpkin(f"{words} {how.removeprefix('--prune bounds')} --no-prune").out
    assert float(pruned.summary["settled_exactly"]) < 0.9


@pytest.mark.parametrize("job", ["-k 3 --iterations 2", "-k 3 --method kmedoids --sample 30"])
def test_tiles_change_nothing(warpkin, job):
    scale = 4 if warpkin.backend == "cuda" else 1  # a GPU host has more threads, with their buffers
    save("a.h5", walks(17, 300 * scale, 4000).astype("f4"))
    words = f"cluster a.h5 {job} --metric ed -o -"
    tiled = warpkin(f"{words} {little_memory(warpkin.backend, 3e6 * scale)}")
    assert int(tiled.summary["tiles"]) > 1
    assert tiled.out == warpkin(words).out


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.sample(gpu=1)
def test_a_job_that_stops_after_every_unit_gives_the_same_result(warpkin, job):
    save_inputs()
    expected = outcome(warpkin, JOBS[job])
    words = f"{JOBS[job]} {CHECKPOINTS}"
    stops = 0
    while stops < 24:
        attempt = warpkin.attempt(f"{words} -o r.h5", through=signalled())
        if attempt.code != 75:
            break
        stops += 1
    assert stops > 3
    assert attempt.code == 0 or outcome(warpkin, words) == expected
    assert table_in("r.h5")[1] == expected[0][0]


@pytest.mark.parametrize(("job", "times"), [("kmeans", 5), ("kmedoids", 7), ("kmedoids", 50)])
@pytest.mark.sample(cpu=1, gpu=0)
def test_other_ranks_resume(warpkin, job, times):
    save_inputs()
    expected = outcome(warpkin, JOBS[job])
    stop(warpkin, f"{JOBS[job]} -o r.h5", times - 1)
    stop(warpkin, f"{JOBS[job]} -o r.h5", ranks=2)
    assert outcome(warpkin, f"{JOBS[job]} --checkpoint saved", ranks=3) == expected


@pytest.mark.parametrize("job", JOBS)
def test_a_dry_run_estimates_and_writes_nothing(warpkin, job):
    save_inputs()
    summary = warpkin(f"{JOBS[job]} --dry-run --ranks 4 -o r.h5").summary
    assert float(summary["estimated_total"]) > 0
    assert not Path("r.h5").exists()
    assert not Path("c.h5").exists()


def test_a_rank_plans_for_its_share_of_the_matrix(warpkin):
    save("a.h5", walks(18, 20_000, 2).astype("f4"))
    words = "cluster a.h5 -k 3 --method kmedoids --metric ed --memory 9G --dry-run -o r.h5"
    one, four = (float(warpkin(f"{words} --ranks {n}").summary["memory_mb"]) for n in (1, 4))
    assert one - four == pytest.approx(1200, rel=0.05)


@pytest.mark.parametrize("value", [0, 0.1])
def test_equal_series_get_the_obvious_answer(warpkin, value):
    save("a.h5", np.full((7, 5), value), [1] * 7)
    run = warpkin(f"cluster a.h5 -k 3 {F64} --centers c.h5 -o -")
    assert {(row["cluster"], float(row["distance"])) for row in run.rows} == {("0", 0)}
    assert np.all(np.array(series_in("c.h5")) == value)
    assert "2 of the clusters are empty" in run.messages("warning")[0]
    assert float(run.summary["adjusted_rand"]) == 1
    run = warpkin("cluster a.h5 -k 3 --method kmedoids -o -")
    assert (len(set(column(run.rows, "medoid"))), float(run.summary["inertia"])) == (3, 0)
    warpkin("classify --classifier centroid --train a.h5 --test a.h5 --probabilities -o r.csv")
    assert set(column(read_csv("r.csv"), "p_1")) == {1}


def test_small_units_do_not_stop_the_iterations_early(warpkin):
    series = walks(19, 50, 16)
    save("a.h5", series), save("small.h5", series * 2.0**-20)
    usual, small = (warpkin(f"cluster {name} -k 3 {F64} -o -") for name in ("a.h5", "small.h5"))
    assert list(column(small.rows, "cluster")) == list(column(usual.rows, "cluster"))


@pytest.mark.parametrize(
    ("code", "mentions", "words"),
    [
        (2, "add -k", "cluster a.h5"),
        (3, "cannot make 46 clusters", "cluster a.h5 -k 46"),
        (3, "cannot make 46 clusters", "cluster a.h5 -k 46 --method kmedoids"),
        (2, "use --method kmedoids", "cluster a.h5 -k 2 --metric erp"),
        (2, "no warping path", "average a.h5 --metric soft-dtw"),
        (
            2,
            "no warping path",
            "classify --classifier centroid --train a.h5 --folds 2 --metric edr",
        ),
        (3, "needs series of one length", "cluster u.h5 -k 2 --metric ed"),
        (3, "--init needs 2", "cluster a.h5 -k 2 --init init.h5"),
        (3, "--init needs 1", "average a.h5 --init init.h5"),
        (3, "channels", "cluster u.h5 -k 3 --init init.h5"),
        (3, "ascending order", "average a.h5 --by-label --init u.h5"),
        (3, "no labels", "average init.h5 --by-label"),
        (2, "--restarts cannot apply", "cluster a.h5 -k 3 --init init.h5 --restarts 2"),
        (2, "--seed cannot apply", "cluster a.h5 -k 3 --init init.h5 --seed 2"),
        (2, "--sample cannot apply", "cluster a.h5 -k 3 --sample 9"),
        (2, "--sample has too few", "cluster a.h5 -k 3 --method kmedoids --sample 2"),
        (2, "--dba-steps cannot apply", "cluster a.h5 -k 3 --method kmedoids --dba-steps 2"),
        (2, "--iterations cannot apply", "average a.h5 --metric ed --iterations 2"),
        (2, "--iterations is above", "cluster a.h5 -k 3 --iterations 100001"),
        (2, "--query-groups", "cluster a.h5 -k 3 --query-groups 2"),
        (2, "--prepare device cannot apply", "average a.h5 --prepare device"),
        (2, "--centers would replace", "cluster a.h5 -k 3 --centers a.h5"),
        (2, "--centers would replace", "cluster a.h5 -k 3 --centers r.h5"),
        (2, "--centers would replace", "cluster a.h5 -k 3 --init init.h5 --centers init.h5"),
        (2, "--centers would replace", "cluster a.h5 -k 3 --centers ./r.h5"),
    ],
)
def test_refusals(warpkin, code, mentions, words):
    save_inputs()
    warpkin.refuses(code, mentions, f"{words} -o r.h5")
    assert not Path("r.h5").exists()


def test_the_result_does_not_replace_the_start(warpkin):
    save_inputs()
    warpkin.refuses(2, "is an input", "average a.h5 --by-label --init init.h5 -o init.h5")
