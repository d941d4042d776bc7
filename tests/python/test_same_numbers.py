"""The package gives the command line's numbers to the bit, alone and on three ranks."""

import h5py
import numpy as np
import pytest
import same_numbers
from numpy.testing import assert_array_equal
from same_numbers import CASES, SETS, Caller, Q, X, check, save_inputs

from harness import Warpkin, execute
from package import python, wk


@pytest.fixture(scope="module")
def folder(backend, tmp_path_factory):
    path = tmp_path_factory.mktemp("commands")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(path)
        save_inputs()
    return path


@pytest.fixture
def run_command(backend, folder, monkeypatch):
    monkeypatch.chdir(folder)

    def once(name):
        command, *words = CASES[name][0].split()
        if not (folder / words[-1]).exists():
            Warpkin(backend)(command, *words)

    return once


@pytest.mark.sample(gpu=len(CASES))
@pytest.mark.parametrize("name", CASES)
def test_a_call_gives_its_commands_numbers(backend, run_command, name):
    run_command(name)
    check(name, Caller(backend))


def test_three_ranks_with_their_own_shards_give_them_too(backend, run_command):
    pytest.importorskip("mpi4py")
    for name in CASES:
        run_command(name)
    run = python(same_numbers.__file__, backend, ranks=3)
    assert run.out.count(f"checked {len(CASES)}") == 3


FAILING_RANK = """
import numpy as np, pickle, pytest, sys, warnings, warpkin as wk
from mpi4py import MPI
comm = MPI.COMM_WORLD
on = dict(comm=comm, backend=sys.argv[1])
good = np.arange(40.0).reshape(4, 10) + comm.rank
for message, bad in {"complex": good + 1j, "series 4": good * np.nan, "shape": 1.0}.items():
    with pytest.raises(ValueError, match=message):
        wk.pairwise_distances(bad if comm.rank == 1 else good, **on)
with pytest.raises(ValueError, match="rank"):
    wk.knn(good, good, **on)
with pytest.raises(TypeError, match="sharded"):
    pickle.dumps(wk.NearestNeighbors(**on).fit(good))
y, is_odd = [0, 1] * 2, comm.rank == 1
same, fitted = np.eye(4, 10), wk.KNeighborsClassifier(**on).fit(good, y)
class Unsendable:
    def __array__(self, *_, **__):
        raise ValueError("unsendable", lambda: 0)
for message, call in {
    "without X_test": lambda: wk.classify(good, y, None if is_odd else same, y, **on),
    "None on only some": lambda: wk.pairwise_distances(good, None if is_odd else same, **on),
    "X is None": lambda: fitted.kneighbors(None if is_odd else same),
    "files on only some": lambda: wk.knn(sys.executable if is_odd else good, **on),
    "as files too": lambda: wk.classify(sys.executable if is_odd else good, y, folds=2, **on),
    "one path": lambda: wk.read(1 if is_odd else sys.executable, comm=comm),
    "null character": lambda: wk.knn(good, metric="\\0" if is_odd else "ed", **on),
    "unsendable": lambda: wk.knn(Unsendable() if is_odd else good, **on),
    "missing": lambda: fitted.score(same, [0, 1, 0, None] if is_odd else y),
}.items():
    with pytest.raises((ValueError, TypeError, RuntimeError), match=message):
        call()
warnings.simplefilter("error", wk.WarpkinWarning)
warnings.filterwarnings("ignore", ".* ranks share the GPU")
for shard in (same, same[: 0 if is_odd else 4]):
    with pytest.raises(wk.WarpkinWarning, match="shards are identical"):
        wk.knn(shard, **on)
shard = ([], []) if is_odd else (good, [True, False] * 2)
assert wk.classify(*shard, same, **on)["prediction"].dtype == bool
half = comm.Split(comm.rank // 2)
assert len(wk.pairwise_distances(good, **on | dict(comm=half))) == 4 * half.size
"""


def test_one_ranks_error_is_raised_on_all_and_they_can_go_on(backend):
    pytest.importorskip("mpi4py")
    python("-c", FAILING_RANK, backend, ranks=3)


def test_a_stored_result_loads_with_its_columns_and_summary(warpkin):
    save_inputs()
    run = warpkin("classify --train x.h5 --folds 3 -o r.h5")
    result = wk.load_result("r.h5")
    with h5py.File("r.h5") as file:
        assert set(result) == set(file)
        for name in file:
            assert_array_equal(result[name], file[name])
        assert result.attributes["command_line"] == file.attrs["command_line"]
    assert result.summary["accuracy"] == float(run.summary["accuracy"])
    assert result.summary["correct"] == np.sum(result["label"] == result["prediction"])


@pytest.mark.usefixtures("without_gpu")
@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("--radius 0.1", {"radius": 0.1}),
        ("--metric manhattan", {"metric": "manhattan"}),
        ("--radius 3 --slope 2", {"radius": 3, "slope": 2}),
        ("-k 22", {"k": 22}),
        ("--header no", {"header": False}),
    ],
)
def test_errors_and_warnings_are_the_command_lines(warpkin, words, options):
    save_inputs()
    run = warpkin.attempt(f"knn {SETS} {words} -o r.csv")
    errors, warnings = run.messages("error"), run.messages("warning")
    expected = pytest.raises(ValueError, match=r".") if errors else pytest.warns(wk.WarpkinWarning)
    with expected as caught:
        wk.knn("x.h5", "q.h5", **options)
    if errors:
        assert [str(caught.value)] == errors
    else:
        assert [(str(one.message), one.filename) for one in caught] == [(*warnings, __file__)]


@pytest.mark.parametrize("name", ["znrom", "output", "checkpoint"])
def test_a_keyword_that_cannot_apply_is_refused(name):
    with pytest.raises(ValueError, match=name):
        wk.pairwise_distances(X, Q, **{name: "x.h5"})


@pytest.mark.parametrize("value", [None, False, 0])
def test_a_keyword_is_checked_even_if_it_asks_for_nothing(value):
    with pytest.raises(ValueError, match="no option '--typo'"):
        wk.distance(X[0], Q[0], typo=value)
    assert wk.distance([0, 3], [4, 3], squared=value) == 4
    assert wk.distance([0, 3], [4, 3], squared=1) == 16


@pytest.mark.parametrize("value", [False, True, "", []])
def test_a_radius_is_no_switch_and_not_empty(value):
    with pytest.raises(ValueError, match="radius"):
        wk.distance(X[0], Q[0], radius=value)


def test_the_version_is_the_programs(warpkin):
    assert wk.__version__ in execute(warpkin.command("--version")).out.split()
