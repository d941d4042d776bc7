"""Probabilities, regression, resamples and permutation tests, beside scikit-learn and NumPy."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from sklearn import metrics
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from harness import archive_sets, column, save, walks

TRAIN, TEST = walks(0, 40, 12), walks(1, 21, 12)
NAMES = np.array(["a/b", 'say "x", y', "=1+1", "10", "9"])
WEIGHTS = {"majority": "uniform", "distance": "distance"}
EUCLIDEAN = "--train a.h5 --test b.h5 --metric ed --precision f64"


def classes(count, kinds=3):
    return np.arange(count) ** 2 // 3 % kinds


def save_sets():
    save("a.h5", TRAIN, classes(40))
    save("b.h5", TEST, classes(21))


@pytest.mark.parametrize("vote", WEIGHTS)
def test_probabilities_are_those_of_scikit_learn(warpkin, vote):
    labels = NAMES[np.arange(40) % 5]
    save("a.h5", TRAIN, labels.astype("S"))
    save("b.h5", np.concatenate([TEST, TRAIN[:1]]))
    words = f"classify {EUCLIDEAN} -k 7 --vote {vote} --probabilities"
    rows = warpkin(f"{words} -o -").rows
    assert list(rows[0])[7:] == ["p_9", "p_10", "p_=1+1", "p_a/b", 'p_say "x", y']
    peer = KNeighborsClassifier(7, weights=WEIGHTS[vote], algorithm="kd_tree").fit(TRAIN, labels)
    expected = peer.predict_proba(np.concatenate([TEST, TRAIN[:1]]))
    warpkin(f"{words} -o r.h5")
    with h5py.File("r.h5") as file:
        for name, shares in zip(peer.classes_, expected.T, strict=True):
            assert column(rows, f"p_{name}") == pytest.approx(shares, abs=1e-12)
            assert [*file[f"p_{name}".replace("/", "%2F")]] == [*column(rows, f"p_{name}")]


def test_hundreds_of_classes_get_their_columns(warpkin):
    save("a.h5", walks(0, 2000, 3), np.arange(2000) % 500)
    warpkin("classify --train a.h5 --folds 2 --probabilities -k 3 -o r.h5")
    with h5py.File("r.h5") as file:
        assert sum(file[f"p_{label}"][:] for label in range(500)) == pytest.approx(np.ones(2000))


@pytest.mark.parametrize("vote", WEIGHTS)
def test_regression_is_that_of_scikit_learn(warpkin, vote):
    known, truth = TRAIN[:, -1] / 3, TEST[:, -1] / 3
    save("a.h5", TRAIN, known)
    save("b.h5", TEST, truth)
    run = warpkin(f"regress {EUCLIDEAN} -k 4,1 --vote {vote} -o -")
    assert not run.messages("warning")
    for k, suffix in [(4, ""), (1, "_k1")]:
        rows = [row for row in run.rows if row["k"] == str(k)]
        expected = KNeighborsRegressor(k, weights=WEIGHTS[vote]).fit(TRAIN, known).predict(TEST)
        assert column(rows, "prediction") == pytest.approx(expected, 1e-9)
        assert [*column(rows, "target")] == [*truth]
        for name, value in [
            ("rmse", metrics.mean_squared_error(truth, expected) ** 0.5),
            ("mae", metrics.mean_absolute_error(truth, expected)),
            ("r2", metrics.r2_score(truth, expected)),
        ]:
            assert float(run.summary[name + suffix]) == pytest.approx(value, 1e-5)
    assert warpkin(f"regress {EUCLIDEAN} -k 4,1 --vote {vote} -o -", ranks=3).out == run.out


def test_targets_come_from_text_without_a_warning(warpkin):
    rows = [",".join(map(str, row)) for row in TRAIN]
    targets = TRAIN[:, 0] * 1.5
    Path("a.csv").write_text("".join(f"{y},{row}\n" for y, row in zip(targets, rows, strict=True)))
    lines = [f"{row}:{y}\n" for y, row in zip(targets, rows, strict=True)]
    Path("a.ts").write_text("@targetLabel true\n@data\n" + "".join(lines))
    table, ts = (warpkin(f"regress --train {name} --folds 4 -o -") for name in ("a.csv", "a.ts"))
    assert table.out == ts.out
    assert table.messages("warning") == ts.messages("warning") == []
    assert [*column(ts.rows, "fold", int)] == [*np.arange(40) // 10]
    assert "regress command" in warpkin("classify --train a.ts --folds loo").err


def test_regression_without_targets_or_with_equal_ones(warpkin):
    save("a.h5", TRAIN, np.full(40, 2.5))
    save("b.h5", TEST)
    run = warpkin("regress --train a.h5 --test b.h5 -k 2 -o -")
    assert "rmse" not in run.summary
    assert np.isnan(column(run.rows, "target")).all()
    assert warpkin("regress --train a.h5 --folds 2").summary["r2"] == "1.000000"
    save("a.h5", TRAIN, np.array(["1", "high"] * 20, "S"))
    warpkin.refuses(3, ["a.h5", "'high'", "classify"], "regress --train a.h5 --test b.h5")


def test_resamples_are_stratified_and_begin_with_the_given_split(warpkin):
    save_sets()
    words = f"classify {EUCLIDEAN} -k 3 --probabilities -o -"
    run = warpkin(f"{words} --resamples 4")
    pooled, labels = np.concatenate([TRAIN, TEST]), np.concatenate([classes(40), classes(21)])
    splits, accuracies = [], []
    for resample in "0123":
        rows = [row for row in run.rows if row["resample"] == resample]
        held = column(rows, "test", int)
        rest = np.setdiff1d(np.arange(61), held)
        assert [*np.bincount(labels[rest])] == [*np.bincount(classes(40))]
        assert [*column(rows, "label", int)] == [*labels[held]]
        peer = KNeighborsClassifier(3).fit(pooled[rest], labels[rest])
        assert [*column(rows, "neighbor", int)] == [*rest[peer.kneighbors(pooled[held])[1][:, 0]]]
        assert column(rows, "p_1") == pytest.approx(peer.predict_proba(pooled[held])[:, 1])
        splits.append(tuple(held))
        accuracies.append(np.mean(column(rows, "prediction", int) == labels[held]))
    assert (splits[0], len(set(splits))) == (tuple(range(40, 61)), 4)
    assert run.summary["resample_mean"] == f"{np.mean(accuracies):.4f}"
    assert run.summary["resample_deviation"] == f"{np.std(accuracies):.4f}"
    assert warpkin(f"{words} --resamples 4", ranks=3).out == run.out
    assert warpkin(f"{words} --resamples 4 --seed 1").out != run.out


def test_resamples_of_folds_deal_them_anew_and_keep_groups_whole(warpkin):
    save("a.h5", [row[None, i % 5 :] for i, row in enumerate(TRAIN)], classes(40))
    Path("g.txt").write_text("".join(f"s{i % 8}\n" for i in range(40)))
    words = "classify --train a.h5 --folds 4 --groups g.txt -k 1,3 -o -"
    plain, run = warpkin(words), warpkin(f"{words} --resamples 3")
    assert [row["group"] for row in plain.rows[::2]] == [f"s{i % 8}" for i in range(40)]
    first = [row for row in run.rows if row.pop("resample") == "0"]
    assert sorted(first, key=lambda row: int(row["test"])) == plain.rows
    deals = [{(row["group"], row["fold"]) for row in run.rows[i : i + 80]} for i in (0, 80, 160)]
    assert [len(deal) for deal in deals] == [8, 8, 8]
    assert deals[0] != deals[1] != deals[2]


def test_a_bad_sample_is_named_by_its_place_in_the_file(warpkin):
    save_sets()
    save("b.h5", np.where(np.arange(21)[:, None] == 17, np.nan, TEST), classes(21))
    warpkin.refuses(3, ["b.h5", "series 17"], f"classify {EUCLIDEAN} --resamples 2", ranks=2)


@pytest.mark.parametrize(
    "split", ["--folds loo", "--folds 5", "--folds 2 --groups g.txt", "--test b.h5"]
)
def test_permutations_follow_their_distribution(warpkin, split):
    save_sets()
    groups = np.arange(40) // 4 if "groups" in split else np.zeros(40, int)
    np.savetxt("g.txt", groups, "%d")
    words = f"classify --train a.h5 {split} --permutations 20000 -o -"
    run = warpkin(words)
    strata = column(run.rows, "fold", int) if split == "--folds 5" else groups
    neighbors, random, counts = column(run.rows, "neighbor", int), np.random.default_rng(0), []
    for _ in range(5000):
        permuted, order = classes(40), np.lexsort((random.random(40), strata))
        permuted[np.argsort(strata, kind="stable")] = classes(40)[order]
        counts.append((permuted[neighbors] == (classes(21) if "test" in split else permuted)).sum())
    p = np.mean(np.array(counts) >= int(run.summary["correct"]))
    assert 0.02 < p < 0.98
    assert float(run.summary["permutation_p"]) == pytest.approx(p, abs=0.03)
    mean = np.mean(counts) / len(neighbors)
    assert float(run.summary["permutation_mean"]) == pytest.approx(mean, abs=0.006)
    other = warpkin(f"{words} --threads 3", ranks=2).summary
    assert other["permutation_p"] == run.summary["permutation_p"]


def test_permutations_keep_each_fold_s_classes(warpkin):
    """All 30 series outside a fold vote, so only the folds' classes decide what is predicted."""
    save("a.h5", TRAIN, np.arange(40) % 2)
    summary = warpkin(
        "classify --train a.h5 --folds 4 -k 30 --ties smallest --permutations 200"
    ).summary
    assert (summary["permutation_mean"], summary["permutation_p"]) == (summary["accuracy"], "1")


def test_a_test_set_may_have_groups_or_no_labels_of_its_own(warpkin):
    np.savetxt("a.csv", np.column_stack([classes(40), TRAIN]), delimiter=",")
    np.savetxt("b.csv", TEST, delimiter=",")
    (
        np.savetxt("g.txt", np.arange(40) // 10, "%d"),
        np.savetxt("h.txt", 3 + np.arange(21) // 7, "%d"),
    )
    save_sets()
    words = "classify --train a.csv --test b.csv --test-labels none --test-groups h.txt -o -"
    run, plain = warpkin(words), warpkin("classify --train a.h5 --test b.h5 -o -")
    assert (run.messages("warning"), "accuracy" in run.summary) == ([], False)
    assert [*column(run.rows, "distance")] == [*column(plain.rows, "distance")]
    assert [*column(run.rows, "group", int)] == [*(3 + np.arange(21) // 7)]
    assert "group '3' is in both" in warpkin(f"{words} --groups g.txt -k auto").err


def test_a_real_effect_gets_the_least_p(warpkin, shared):
    run = warpkin("classify --metric ed --permutations 999", *archive_sets(shared, "GunPoint"))
    assert run.summary["permutation_p"] == "0.001"


def test_groups_of_one_class_each_cannot_be_permuted(warpkin):
    save("a.h5", TRAIN, np.arange(40) // 20)
    np.savetxt("g.txt", np.arange(40) // 5, "%d")
    run = warpkin("classify --train a.h5 --folds loo --groups g.txt --permutations 9")
    assert (run.summary["permutation_p"], "changes nothing" in run.err) == ("1", True)


def test_what_has_no_meaning_is_refused(warpkin):
    save_sets()
    save("c.h5", TEST)
    for code, mention, options in [
        (3, "--resamples", "--test c.h5 --resamples 2"),
        (3, "--permutations", "--test c.h5 --permutations 2"),
        (2, "loo", "--folds loo --resamples 2"),
        (2, "--resamples", "--folds 2 --resamples 2 --permutations 2"),
        (2, "at most", "--folds 2 --permutations 9000000000"),
        (2, "--seed", "--folds 2 --seed 1"),
        (2, "--iterations", "--folds 2 --iterations 1"),
        (2, "knn", "--folds 2 --classifier forest"),
    ]:
        warpkin.refuses(code, [mention], f"classify --train a.h5 {options}")


@pytest.mark.parametrize(
    ("words", "last"),
    [
        ("classify --train a.h5 --folds 2 -k 1,3 -o r.h5", "accuracy"),
        ("regress --train a.h5 --test b.h5", "rmse"),
        ("join a.h5 --eps 3", "pairs"),
        ("search --subject a.h5 --query b.h5", "matches"),
    ],
)
def test_the_summary_ends_with_the_answer(warpkin, words, last):
    save_sets()
    names = [line.split(":")[0] for line in warpkin(words).out.splitlines()]
    assert (names[-1], len(set(names))) == (last, len(names))


def test_a_dry_run_counts_every_split(warpkin):
    save_sets()
    for options in ["--resamples 5", "--nested --metric lcss:auto", "--permutations 50 -k auto"]:
        run = warpkin(f"classify --train a.h5 --folds 3 {options} --dry-run", ranks=2)
        assert (run.summary["folds"], "estimated_total" in run.summary) == ("3", True)
