"""The distances other than DTW, and Itakura's parallelogram, in every command."""

import json
import pickle
import sys
from fractions import Fraction
from pathlib import Path

import h5py
import numpy as np
import pytest

from definition import (
    derivative,
    elastic_cost,
    elastic_matrix,
    is_allowed,
    parse_metric,
    step_costs,
    znorm,
)
from harness import (
    EMULATED,
    ROOT,
    SHARED,
    Warpkin,
    archive_sets,
    column,
    distance_matrix,
    execute,
    read_csv,
    save,
    walks,
)

WITH_PATHS = [
    "ddtw",
    "wdtw:g=0.2",
    "wddtw:g=0.1",
    "adtw:penalty=0.8",
    "msm:c=0.3",
    "twe:nu=0.05,lambda=0.4",
    "twe:nu=0.1,lambda=0,cost=squared",
]
METRICS = [
    *WITH_PATHS,
    "erp:g=0.4",
    "erp:g=-1,cost=squared",
    "lcss:eps=1.5",
    "edr:eps=1.5",
    "edr",
    "soft-dtw:gamma=0.7",
]
CONSTRAINTS = [{}, {"radius": 0}, {"radius": 3}, {"slope": Fraction(2)}, {"slope": Fraction(5, 4)}]
COUNTS = SHARED / "expected" / "elastic_1nn.csv"


def options_for(metric, constraint):
    return " ".join([f"--metric {metric}", *(f"--{k} {float(v):g}" for k, v in constraint.items())])


def uneven(seed, count, channels, shortest=3, longest=22):
    lengths = np.random.default_rng(seed).integers(shortest, longest + 1, count)
    return [walks([seed, i], channels, length) for i, length in enumerate(lengths)]


def matrix_of(warpkin, first, second, options):
    run = warpkin(f"matrix -o - {options}", save("a.h5", first), save("b.h5", second))
    return np.loadtxt(run.out.splitlines(), delimiter=",", ndmin=2)


@pytest.mark.parametrize("metric", [*METRICS, "dtw"])
def test_distances_follow_the_definition(warpkin, metric):
    for seed, constraint in enumerate(CONSTRAINTS):
        channels = 1 + (seed + len(metric)) % 3
        name, colon, keys = metric.partition(":")
        used = f"{name}-i{colon}{keys}" if seed == 2 else metric
        series = uneven(seed, 5, channels) + list(walks(seed, 2, channels, 17))
        expected = elastic_matrix(used, series[4:6], series, **constraint)
        for precision, tolerance in [("f32", 1e-4), ("f64", 1e-12)]:
            options = f"{options_for(used, constraint)} --precision {precision}"
            found = matrix_of(warpkin, series[4:6], series, options)
            np.testing.assert_allclose(found, expected, tolerance, tolerance, err_msg=options)
            assert found[0, 4] == found[1, 5] == 0


@pytest.mark.parametrize(
    ("metric", "a", "b", "distance"),
    [
        ("erp", [1, 5, 5], [5, 5], 1),
        ("edr:eps=0.5", [9, 9, 1, 2], [1, 2], 0.5),
        ("edr:eps=1", [0, 0], [1, 0.5], 0.5),
        ("lcss --radius 0", [0, 9, 0, 0], [1, 0, 0, 0], 0.25),
        ("msm", [1, 2], [1, 1, 4], 3),
        ("adtw --squared", [0, 0, 5], [0, 5], 1),
    ],
)
def test_small_cases_by_hand(warpkin, metric, a, b, distance):
    assert (
        matrix_of(warpkin, np.array([a], float), np.array([b], float), f"--metric {metric}")
        == distance
    )


@pytest.mark.parametrize(
    "row",
    read_csv(COUNTS) if COUNTS.exists() else [{"set": "absent", "measure": ""}],
    ids=lambda row: f"{row['set']}-{row['measure']}",
)
def test_published_counts(warpkin, shared, row):
    words = row["parameters"].replace("squared-cost", "cost=squared").split()
    keys = ",".join(word for word in words if not word.startswith("radius="))
    band = [f"--{word}" for word in words if word.startswith("radius=")]
    rows = warpkin(
        f"classify --metric {row['measure']}:{keys} -o -", *band, *archive_sets(shared, row["set"])
    ).rows
    assert len(rows) == int(row["test_size"])
    assert sum(one["label"] == one["prediction"] for one in rows) == int(row["published_correct"])


def peer_cases():
    """Our options and a pair, then the peer's function and keywords."""
    random = np.random.default_rng(0)
    for seed in range(8):
        channels, is_banded = 1 + seed % 2 * 2, seed >= 4
        a, b = uneven(seed, 2, channels, *([26, 26] if is_banded else [3, 26]))
        p, q = (float(value) for value in random.uniform(0.05, 1, 2))
        # ERP's and EDR's borders differ from aeon's, but a common start keeps a path off them.
        start = np.tile(500 * (-1) ** np.arange(26) * np.linspace(1, 2, 26), (channels, 1))
        led = np.hstack([start, a]), np.hstack([start, b])
        for metric, pair, keywords in [
            ("ddtw --squared", (a, b), {}),
            (f"wdtw:g={p} --squared", (a, b), {"g": p}),
            (f"wddtw:g={p} --squared", (a, b), {"g": p}),
            (f"adtw:penalty={p} --squared", (a, b), {"warp_penalty": p}),
            (f"erp:g={p}", led, {"g": p}),
            (f"lcss:eps={3 * p}", (a, b), {"epsilon": 3 * p}),
            (f"edr:eps={3 * p}", led, {"epsilon": 3 * p}),
            ("edr", (np.hstack([start, 40 * a]), np.hstack([start, 40 * b])), {}),
            (f"msm:c={p}", (a, b), {"c": p}),
            (f"twe:nu={p},lambda={q}", (a, b), {"nu": p, "lmbda": q}),
        ]:
            name = metric.split()[0].split(":")[0]
            length = pair[0].shape[1] - 2 * ("dd" in name)
            band = {"window": 3.5 / length} if is_banded else {}
            yield (
                metric + " --radius 3" * is_banded,
                pair,
                f"aeon.distances.{name}_distance",
                pair,
                keywords | band,
            )
        if is_banded:
            slope = {"global_constraint": "itakura", "itakura_max_slope": seed / 2 - 0.5}
            yield f"dtw --slope {seed / 2 - 0.5}", (a, b), "tslearn.metrics.dtw", (a.T, b.T), slope
        yield (
            f"soft-dtw:gamma={p}",
            (a, b),
            "tslearn.metrics.cdist_soft_dtw_normalized",
            (a.T[None], b.T[None]),
            {"gamma": p},
        )


@pytest.mark.usefixtures("without_gpu")
@pytest.mark.slow
def test_distances_agree_with_aeon_and_tslearn(warpkin):
    cases = list(peer_cases())
    Path("calls").write_bytes(
        pickle.dumps([(name, *pair, keys) for _, _, name, pair, keys in cases])
    )
    with open("calls", "rb") as calls:
        run = execute(
            [sys.executable, ROOT / "tests" / "elastic_peers.py"],
            {"NUMBA_DISABLE_JIT": "1"},
            stdin=calls,
        )
    assert run.code == 0, run.err
    for (options, (a, b), *_), theirs in zip(cases, json.loads(run.out), strict=True):
        ours = matrix_of(warpkin, [a], [b], f"--precision f64 --metric {options}")
        assert ours[0, 0] == pytest.approx(theirs, rel=1e-11, abs=1e-13), options


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.sample(cpu=4)
def test_tables_are_the_same_everywhere(warpkin, metric):
    save("x.h5", uneven(1, 70, 1, 12, 30), np.arange(70) % 3)
    command = f"knn --train x.h5 -k 3 --metric {metric} -o -"
    table = warpkin(command).out
    assert warpkin(f"{command} --no-prune --threads 1").out == table
    assert warpkin(f"{command} --backend reference").out == table
    assert warpkin(command, ranks=3).out == table
    if warpkin.backend == "cpu":
        assert Warpkin("cuda", EMULATED)(command).out == table


PRUNED = [
    "adtw:penalty=0.1",
    "wdtw",
    "wddtw:g=0.02",
    "dtw --slope 2",
    "erp:g=0.2 --radius 10",
    "lcss:eps=0.2",
    "edr",
    "msm:c=0.5",
    "twe:lambda=0.5",
]


@pytest.mark.parametrize("metric", PRUNED)
@pytest.mark.sample(cpu=4)
def test_pruning_changes_no_table_on_any_ranks(warpkin, metric):
    save("x.h5", znorm(walks(2, 96, 1, 40)))
    command = f"knn --train x.h5 -k 2 --metric {metric} -o -"
    table = warpkin(f"{command} --no-prune").out
    runs = [warpkin(command), warpkin(f"{command} --prune bounds", ranks=3)]
    if warpkin.backend == "cpu":
        runs.append(Warpkin("cuda", EMULATED)(f"{command} --prune screen"))
    assert all(run.out == table for run in runs)
    assert all(float(run.summary["settled_exactly"]) < 0.9 for run in runs[1:])


def test_a_penalty_that_rounding_loses_prunes_no_pair(warpkin):
    """After a cell of 2^24, float32 drops each of the 198 penalties. So the pair is within eps,
    although in exact arithmetic it must cost 178 more."""
    long = np.zeros((1, 200))
    long[0, 0] = 4096
    sets = save("a.h5", long), save("b.h5", np.zeros((1, 2)))
    run = warpkin(f"join --metric adtw:penalty=0.9 --squared --eps {2**24} -o -", *sets)
    assert len(run.out.splitlines()) == 2


@pytest.mark.parametrize(
    ("metric", "constraint"),
    [(metric, {"radius": 2}) for metric in METRICS if "cost=" not in metric]
    + [(metric, {"slope": Fraction(3, 2)}) for metric in ["dtw", "ddtw", "erp:g=0.4"]],
    ids=str,
)
def test_every_command_has_the_distances_of_the_matrix(warpkin, metric, constraint):
    signal, length = walks(3, 2, 70), 12
    windows = np.stack([signal[:, at : at + length] for at in range(70 - length + 1)])
    query = walks(4, 1, 2, length)
    options = f"{options_for(metric, constraint)} --znorm --precision f64"
    matrix = matrix_of(warpkin, windows, windows, options)
    save("signal.h5", signal[None])

    found = warpkin(f"knn --train a.h5 --test a.h5 -k {len(windows)} -o - {options}").rows
    np.testing.assert_array_equal(distance_matrix(found), matrix)

    eps = float(np.quantile(matrix, 0.2))
    pairs = warpkin(f"join a.h5 --eps {eps} -o - {options}").out.splitlines()[1:]
    assert [[int(one) for one in line.split(",")[:2]] for line in pairs] == np.argwhere(
        np.triu(matrix <= eps, 1)
    ).tolist()

    rows = warpkin(f"profile signal.h5 --length {length} --exclusion 4 -o - {options}").rows
    apart = abs(np.subtract.outer(range(len(windows)), range(len(windows))))
    np.testing.assert_allclose(
        column(rows, "distance"), np.where(apart < 4, np.inf, matrix).min(axis=1), atol=1e-11
    )

    best = warpkin(
        f"search --subject signal.h5 --method window -o - {options} --query",
        save("query.h5", query),
    ).rows[0]
    costs = elastic_matrix(metric, znorm(query), znorm(windows), **constraint)[0]
    assert int(best["start"]) == costs.argmin()
    assert float(best["distance"]) == pytest.approx(costs.min())


@pytest.mark.parametrize("metric", ["ddtw", "twe", "soft-dtw"])
def test_the_radius_is_chosen_by_leave_one_out(warpkin, metric):
    save("x.h5", walks(5, 24, 10), np.arange(24) % 2)
    command = f"classify --train x.h5 --metric {metric} -o -"
    rows = warpkin(f"{command} --folds loo --radius 0,1,2,3,4,5,6,7,8,9").rows
    correct = np.bincount(
        column(rows, "radius", int), [row["label"] == row["prediction"] for row in rows]
    )
    chosen = warpkin(f"{command} --test x.h5 --radius auto").rows[0]["radius"]
    assert int(chosen) == correct.argmax()


def test_rotation_comes_before_the_derivative(warpkin):
    series = walks(6, 3, 1, 9)
    shifted = [elastic_matrix("ddtw", series, np.roll(series, -s, axis=2)) for s in range(9)]
    found = matrix_of(warpkin, series, series, "--metric ddtw --rotate --precision f64")
    np.testing.assert_allclose(found, np.min(shifted, axis=0), rtol=1e-12)


def path_cost(metric, text, a, b, constraint):
    name, keys = parse_metric(metric)
    path = np.array([cell.split(":") for cell in text.split()], int)
    assert [*path[0], *path[-1]] == [0, 0, a.shape[1] - 1, b.shape[1] - 1]
    if "ddtw" in name:
        name, a, b, path = name.replace("dd", "d"), derivative(a), derivative(b), path[1:-1] - 1
    assert all(is_allowed(*cell, a.shape[1], b.shape[1], **constraint) for cell in path.tolist())
    costs = dict(zip([(1, 1), (1, 0), (0, 1)], step_costs(name, a, b, **keys), strict=True))
    steps = np.diff(path, axis=0, prepend=-1)
    return sum(costs[tuple(step)][tuple(cell)] for step, cell in zip(steps, path, strict=True))


@pytest.mark.parametrize("metric", [*WITH_PATHS, "dtw"])
def test_paths_are_optimal(warpkin, metric):
    series = uneven(7, 4, 1 if "msm" in metric else 2, longest=45)
    save("x.h5", series)
    for constraint in [{}, {"radius": 2}, {"slope": Fraction(3, 2)}]:
        rows = warpkin(
            f"knn --train x.h5 -k 2 --paths --precision f64 -o - {options_for(metric, constraint)}"
        ).rows
        for row in rows:
            a, b = series[int(row["query"])], series[int(row["neighbor"])]
            least = elastic_cost(metric, a, b, **constraint)
            assert path_cost(metric, row["path"], a, b, constraint) == pytest.approx(least, 1e-12)


@pytest.mark.parametrize("metric", WITH_PATHS)
def test_the_path_of_a_window_is_optimal(warpkin, metric):
    signal, query = walks(8, 1, 60), walks(9, 1, 14)
    [row] = warpkin(
        f"search --method window --paths --precision f64 -o - --radius 3 --metric {metric}",
        *("--subject", save("signal.h5", signal[None]), "--query", save("q.h5", query[None])),
    ).rows
    start = int(row["start"])
    window = signal[:, start : start + 14]
    cells = np.array([cell.split(":") for cell in row["path"].split()], int) - [0, start]
    path = " ".join(f"{i}:{j}" for i, j in cells)
    least = elastic_cost(metric, query, window, radius=3)
    assert path_cost(metric, path, query, window, {"radius": 3}) == pytest.approx(least, 1e-12)


@pytest.mark.parametrize("metric", ["erp", "lcss", "edr", "soft-dtw"])
def test_a_search_refuses_paths_that_have_no_meaning(warpkin, metric):
    save("x.h5", walks(0, 1, 1, 20))
    command = "search --subject x.h5 --query x.h5 --method window --paths -o -"
    warpkin.refuses(2, [metric, "--paths"], f"{command} --metric {metric}")


def test_a_result_names_every_parameter(warpkin):
    save("x.h5", walks(0, 3, 9))
    summary = warpkin("knn --train x.h5 --metric TWE:lambda=2 --slope 1.5 -o r.h5").summary
    assert (summary["metric"], summary["slope"]) == ("twe:nu=0.001,lambda=2,cost=absolute", "1.5")
    with h5py.File("r.h5") as file:
        assert file.attrs["metric"] == summary["metric"]
        assert "parallelogram of slope 1.5" in file.attrs["metric_definition"]
    warpkin("report r.h5 -o r.html")


def test_weights_too_small_for_f32_get_f64(warpkin):
    series = walks(0, 2, 1, 100)
    command = f"knn --train {save('x.h5', series)} --metric wdtw:g=3 -o -"
    run = warpkin(command)
    assert run.summary["precision"] == "f64"
    expected = elastic_matrix("wdtw:g=3", series[:1], series[1:])[0, 0]
    np.testing.assert_allclose(column(run.rows, "distance"), expected, rtol=1e-11)
    warpkin.refuses(3, ["wdtw", "--precision f64"], f"{command} --precision f32")
    save("x.h5", 1e-12 * series)
    warpkin.refuses(3, ["vanish", "--precision f64"], "knn --train x.h5 --metric wdtw:g=0.7 -o -")


@pytest.mark.parametrize(
    ("options", "code", "mentions"),
    [
        ("--metric msm:g=1", 2, ["msm has no parameter 'g'", ": c"]),
        ("--metric dtw:c=1", 2, ["dtw has no parameters"]),
        ("--metric msm:c=-1", 2, ["c=NUMBER, from 0"]),
        ("--metric msm:c", 2, ["c=NUMBER"]),
        ("--metric lcss:eps=nan", 2, ["eps=NUMBER"]),
        ("--metric soft-dtw:gamma=0", 2, ["gamma=NUMBER"]),
        ("--metric twe:nu=1,nu=2", 2, ["nu is given twice"]),
        ("--metric erp:cost=cubed", 2, ["absolute", "squared"]),
        ("--metric msm --squared", 2, ["msm", "--squared"]),
        ("--metric wdtw --sum-roots", 2, ["wdtw-i"]),
        ("--metric erp --paths", 2, ["erp", "--paths"]),
        ("--metric soft-dtw --paths", 2, ["soft-dtw", "--paths"]),
        ("--metric ed --slope 2", 2, ["ed", "--slope"]),
        ("--slope 2 --radius 1", 2, ["--slope", "--radius"]),
        ("--slope 0.5", 2, ["--slope", "from 1"]),
        ("--slope 1.125", 2, ["two decimals"]),
        ("--metric ddtw", 3, ["ddtw", "3 samples"]),
        ("--metric wdtw:g=1000", 3, ["wdtw", "lower g"]),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(warpkin, options, code, mentions):
    save("x.h5", walks(0, 3, 2))
    warpkin.refuses(code, mentions, f"knn --train x.h5 -o - {options}")


@pytest.mark.parametrize("options", ["--metric msm", "--slope 2"])
def test_free_ends_are_refused(warpkin, options):
    save("x.h5", walks(0, 1, 1, 20))
    warpkin.refuses(2, ["--method window"], f"search --subject x.h5 --query x.h5 -o - {options}")


@pytest.mark.parametrize("metric", ["ddtw", "erp"])
def test_a_gpu_that_may_prepare_samples_gives_the_same_tables(gpu, metric):
    save("x.h5", walks(0, 20, 1, 30).astype("f4"))
    save("q.h5", walks(1, 2, 1, 12).astype("f4"))
    for words in [
        "knn --train x.h5 --test q.h5",
        "search --subject x.h5 --query q.h5 --method window",
    ]:
        command = f"{words} --metric {metric} --znorm -o -"
        assert gpu(f"{command} --prepare device").out == Warpkin("reference")(command).out


def test_the_cpu_abandons_pairs_unless_told_not_to(warpkin):
    command = f"knn --train {save('x.h5', walks(0, 200, 30))} --metric msm --backend cpu -o -"
    summary = warpkin(command).summary
    assert summary["strategy"] == "early abandoning"
    assert float(summary["settled_by_abandoning"]) > 0.5
    assert float(warpkin(f"{command} --no-prune").summary["settled_exactly"]) == 1
