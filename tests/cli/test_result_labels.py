"""The labels and groups that knn and matrix put beside their distances."""

import csv
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import column, read_csv, save, walks
from stopping import CHECKPOINTS, stop, table_in

NAMES = np.array(["walk", 'say "a,b"', "=1+1"])


def save_set(path, seed, count, labels=NAMES):
    """Returns the labels and groups, as text."""
    rng = np.random.default_rng(seed)
    labels, groups = rng.choice(labels, count), rng.integers(100, 104, count)
    save(path, walks(seed, count, 1, 8), labels.astype("S") if labels.dtype.kind == "U" else labels)
    with h5py.File(path, "r+") as file:
        file["groups"] = groups
    return {"label": labels.astype(str), "group": groups.astype(str)}


def stored(path="r.h5"):
    with h5py.File(path) as file:
        return {name: array[:] for name, array in file.items()}


def as_csv_has(names):
    return ["'" + name if name.startswith("=") else name for name in names]


@pytest.mark.parametrize(("test", "ranks"), [("--test b.h5", None), ("", 3)])
def test_each_neighbour_has_its_label_and_group(warpkin, test, ranks):
    train = save_set("a.h5", 1, 200)
    queries = save_set("b.h5", 2, 190) if test else train
    words = f"knn --train a.h5 {test} -k 90"  # more rows than are written at a time
    warpkin(f"{words} -o r.h5", ranks=ranks)
    warpkin(f"{words} --with-labels -o r.csv", ranks=ranks)
    table, rows = stored(), read_csv("r.csv")
    assert set(table) == set(rows[0])
    assert table["query_group"].dtype == np.int64
    for tag in ("label", "group"):
        for side, truth in [("query", queries), ("neighbor", train)]:
            expected = list(truth[tag][table[side]])
            assert list(table[f"{side}_{tag}"].astype(str)) == expected
            assert list(column(rows, f"{side}_{tag}", str)) == as_csv_has(expected)


def test_labels_follow_the_other_optional_columns(warpkin):
    save("a.h5", walks(1, 4, 1, 3), [7, 7, 8, 8])
    save("b.h5", walks(2, 3, 1, 3))
    words = "knn --train a.h5 --test b.h5 --rotate --paths -o -"
    plain = warpkin(words).rows
    assert list(plain[0]) == ["query", "rank", "neighbor", "distance", "shift", "path"]
    assert [list(row.items()) for row in warpkin(f"{words} --with-labels").rows] == [
        [*row.items(), ("neighbor_label", "7788"[int(row["neighbor"])])] for row in plain
    ]


@pytest.mark.parametrize("sets", ["a.h5", "b.h5 a.h5"])
def test_a_matrix_names_its_rows_and_columns(warpkin, sets):
    columns = save_set("a.h5", 1, 7)
    rows = save_set("b.h5", 2, 5) if " " in sets else columns
    warpkin(f"matrix {sets} -o r.h5", ranks=2)
    matrix = stored()
    for tag in ("label", "group"):
        assert list(matrix[f"row_{tag}"].astype(str)) == list(rows[tag])
        assert list(matrix[f"column_{tag}"].astype(str)) == list(columns[tag])
    labels, groups, *body = csv.reader(
        warpkin(f"matrix {sets} --with-labels -o -").out.splitlines()
    )
    assert labels == ["", "", *as_csv_has(columns["label"])]
    assert groups == ["", "", *columns["group"]]
    assert [row[0] for row in body] == as_csv_has(rows["label"])
    assert [row[1] for row in body] == list(rows["group"])
    assert [",".join(row[2:]) for row in body] == warpkin(f"matrix {sets} -o -").out.splitlines()
    # The distances are still found without being named.
    assert warpkin("info r.h5").summary["series"] == str(len(body))


def test_both_sides_have_one_type(warpkin):
    save_set("a.h5", 1, 6, [1, 2])
    save_set("b.h5", 2, 6, ["1", "unknown"])
    warpkin("knn --train a.h5 --test b.h5 -o r.h5")
    assert stored()["neighbor_label"].dtype.kind == stored()["query_label"].dtype.kind == "S"


@pytest.mark.parametrize(("count", "channels"), [(9, 1), (70_000, 1), (65_536, 2)])
def test_every_label_of_a_text_file_is_found(warpkin, count, channels):
    """Without being asked, a reader keeps the labels of 65,536 rows."""
    labels = np.arange(count) % 7
    Path("a.csv").write_text("".join(f"{y},0.5,1.5\n" for y in labels.repeat(channels)))
    save("b.h5", walks(1, channels, 1, 2))
    warpkin(f"matrix b.h5 a.csv --metric ed -o r.h5 {'--channels 2' * (channels > 1)}")
    np.testing.assert_array_equal(stored()["column_label"], labels)


def test_labels_may_come_from_files_of_their_own(warpkin):
    Path("a.ts").write_text("@classLabel true x\n@data\n1,2:x\n5,6:x\n")
    np.save("b.npy", [[5.0, 6.0]])
    Path("a.txt").write_text("low\nhigh\n")
    Path("b.txt").write_text("asked\n")
    run = warpkin("knn --train a.ts --test b.npy --train-labels a.txt --test-labels b.txt -o r.h5")
    assert run.messages("warning") == []
    assert (stored()["query_label"], stored()["neighbor_label"]) == ([b"asked"], [b"high"])


def test_subjects_and_the_names_of_classes_are_kept(warpkin, shared):
    folder = shared / "data/series/har_sample/test"
    warpkin("matrix --metric ed -o r.h5", folder)
    np.testing.assert_array_equal(stored()["row_group"], np.loadtxt(folder / "subject_test.txt"))
    with h5py.File("r.h5") as file:
        assert file.attrs["train_class_names"].startswith("WALKING\n")


@pytest.mark.parametrize("words", ["knn --train a.h5 --test b.h5", "matrix b.h5 a.h5"])
def test_labels_that_cannot_be_read_cost_no_distances(warpkin, words):
    save("a.h5", walks(1, 6, 1, 8), np.eye(6))
    save("b.h5", walks(2, 4, 1, 8), [1, 2, 3, 4])
    warnings = warpkin(f"{words} -o r.h5", ranks=2).messages("warning")
    (warning,) = [text for text in warnings if "ranks share the GPU" not in text]
    assert warning.startswith("the result will lack the labels and groups of a.h5: ")
    (kept,) = [cells for name, cells in stored().items() if name.endswith("_label")]
    assert list(kept) == [1, 2, 3, 4]
    assert warpkin(f"{words} -o -").messages("warning") == []
    warpkin.refuses(3, ["a.h5", "labels"], f"{words} --with-labels -o -")


def test_asking_for_absent_labels_is_refused(warpkin):
    save("a.h5", walks(1, 6, 1, 8))
    warpkin.refuses(3, ["--with-labels"], "matrix a.h5 --with-labels -o r.csv", ranks=2)


@pytest.mark.parametrize("output", ["r.h5", "r.csv --with-labels"])
@pytest.mark.parametrize("words", ["knn --train a.h5 --test a.h5 -k 2", "matrix a.h5"])
def test_a_resumed_run_has_the_same_labels(warpkin, words, output):
    save_set("a.h5", 1, 54)
    warpkin(f"{words} -o whole-{output}")
    stop(warpkin, f"{words} -o {output} --backend cpu", times=2)  # a GPU would take one batch
    assert warpkin(f"{words} -o {output} {CHECKPOINTS}").summary["resumed"] == "yes"
    name = output.split()[0]
    assert table_in(name) == table_in(f"whole-{name}")
