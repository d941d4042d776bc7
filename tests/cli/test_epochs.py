"""--epochs, --decimate, --windows and --reference, against NumPy and MNE."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from test_edf_input import save_edf

from harness import PROGRAM, ROOT, SANITIZED, execute, save, walks
from stopping import CHECKPOINTS, stop, table_in

EPOCHS = "--epochs left,right --epoch-window -0.2:0.5"


def converted(warpkin, words):
    """The series, labels and groups that `convert` stores, and the run."""
    run = warpkin(f"convert {words} -o cut.h5")
    with h5py.File("cut.h5") as file:
        if "X" in file:
            series = file["X"][:]
        else:
            series = [one.T for one in np.split(file["values"][:], file["offsets"][1:-1])]
        lists = [[*file[name][:].astype(str)] if name in file else None for name in ("y", "groups")]
    return series, *lists, run


def save_run(name, events, seed=0, rate=100, starts=range(4), kind="EDF+C"):
    """Four records of a second, with `events` as (onset, name). Returns the physical values."""
    digital = np.random.default_rng(seed).integers(-1000, 1001, (3, 4 * rate))
    notes = [f"+{start}\x14\x14" for start in starts]
    for i, (onset, event) in enumerate(events):
        notes[i % 4] += f"\0+{onset}\x14{event}\x14"
    save_edf(name, dict(zip(["C3", "Cz", "C4"], digital, strict=True)), kind, notes=notes)
    return digital / 100 + 5


def save_runs():
    first = save_run("a.edf", [(2.504, "right"), (0.2, "left"), (1, "rest"), (3.5, "left")], 1)
    second = save_run("b.edf", [(0.996, "right"), (2, "left")], 2)
    starts = [(first, 0), (first, 230), (first, 330), (second, 80), (second, 180)]
    return np.array([signal[:, start : start + 70] for signal, start in starts])


def decimated(series, factor):
    runs = series.shape[-1] // factor
    return series[..., : runs * factor].reshape(*series.shape[:-1], runs, factor).mean(-1)


def windows_of(series, length, stride):
    views = [sliding_window_view(one, length, -1) for one in series if one.shape[-1] >= length]
    return np.concatenate([view[:, ::stride].swapaxes(0, 1) for view in views])


def assert_close(found, expected):
    assert len(found) == len(expected)
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one, other, rtol=0, atol=1e-10, strict=True)


def test_the_eeg_experiment_gives_the_table_of_epochs_cut_by_mne(warpkin, shared):
    import mne  # here, since it takes a second

    folder, trials, labels, runs = shared / "data/signals/eeg", [], [], []
    for run in ("04", "08", "12"):
        raw = mne.io.read_raw_edf(folder / f"S001R{run}.edf", verbose="error")
        events, _ = mne.events_from_annotations(raw, {"T1": 1, "T2": 2}, verbose="error")
        epochs = mne.Epochs(raw, events, tmin=0.5, tmax=4 - 1 / 160, baseline=None, verbose="error")
        trials += [*epochs.get_data(units="uV", verbose="error")]
        labels += [f"T{code}" for code in epochs.events[:, 2]]
        runs += [run] * len(epochs.events)
    save("mne.h5", np.array(trials), np.array(labels, "S"))
    Path("runs.txt").write_text("\n".join(runs))
    warpkin("classify --train mne.h5 --groups runs.txt --folds loo -k 1,3,5 --radius 2 -o r.h5")
    env = {"WARPKIN": str(PROGRAM), "SLURM_JOB_ID": ""}
    job = [ROOT / "jobs/eeg.sbatch", "out", folder, "--radius", 2, "--backend", warpkin.backend]
    run = execute(job, env)
    assert (run.code, run.messages("warning")) == (0, [])
    assert (run.summary["train_shape"], run.summary["folds"]) == ("45 x 64 x 560", "3")
    ours, theirs = table_in("out/by-run.h5")[1], table_in("r.h5")[1]
    assert [Path(name.decode()).stem[-2:] for name in ours.pop("group")[2][::3]] == runs
    assert ours == {name: cells for name, cells in theirs.items() if name != "group"}


def test_the_eeg_experiment_runs_without_the_download(warpkin):
    env = {"WARPKIN": str(PROGRAM), "LENGTH": "6", "SLURM_JOB_ID": ""}
    run = execute([ROOT / "jobs/eeg.sbatch", "out", "", "--backend", warpkin.backend], env)
    assert (run.code, run.summary["train_shape"], run.summary["folds"]) == (0, "45 x 64 x 6", "3")


def test_epochs_come_in_order_of_time_with_their_event_and_file(warpkin):
    expected = save_runs()
    series, labels, groups, run = converted(warpkin, f"a.edf b.edf {EPOCHS}")
    assert_close(series, expected)
    assert labels == ["left", "right", "left", "right", "left"]
    assert groups == ["a.edf"] * 3 + ["b.edf"] * 2
    assert run.messages("warning") == []
    everything = warpkin("info a.edf --epochs all --epoch-window 0:0.1").summary
    assert everything["labels"] == "left (2), rest (1), right (1)"


def test_events_that_are_the_same_number_get_a_warning(warpkin):
    save_run("a.edf", [(1, "1.1"), (2, "2"), (3, "1.10")])
    (warning,) = warpkin("info a.edf --epochs all --epoch-window 0:0.5").messages("warning")
    assert "'1.1' and '1.10'" in warning


def test_label_and_group_files_describe_the_recordings(warpkin):
    save_runs()
    Path("y.txt").write_text("ill\nwell\n")
    Path("g.txt").write_text("7\n9\n")
    found = converted(warpkin, f"a.edf b.edf {EPOCHS} --label-file y.txt --groups g.txt")
    assert found[1:3] == (["ill"] * 3 + ["well"] * 2, ["7"] * 3 + ["9"] * 2)


def test_an_epoch_past_either_end_or_across_a_gap_is_left_out_with_a_warning(warpkin):
    events = [(0.19, "left"), (1.5, "left"), (1.51, "left"), (10.2, "right"), (11.6, "right")]
    signal = save_run("x.edf", events, starts=[0, 1, 10, 11], kind="EDF+D")
    series, _, groups, run = converted(warpkin, f"x.edf {EPOCHS}")
    assert_close(series, [signal[:, 130:200], signal[:, 200:270]])
    assert groups == ["x.edf"] * 2
    assert "3 of 5 epochs run past an end" in run.err
    assert "first 'left' at 0.19 s of x.edf" in run.err


def test_each_recording_is_cut_at_its_own_rate(warpkin):
    slow, fast = save_run("a.edf", [(1, "left")]), save_run("b.edf", [(1, "right")], rate=200)
    series, *_, run = converted(warpkin, f"a.edf b.edf {EPOCHS}")
    assert_close(series, [slow[:, 80:150], fast[:, 160:300]])
    assert "b.edf: its rate is 200 Hz, but that of a.edf is 100 Hz" in run.err
    assert "input_rate" not in run.summary


def test_the_listed_place_of_each_series_holds_its_samples(warpkin):
    events = [(0.5, "left"), (10.304, "right")]
    signals = {
        "a.edf": save_run("a.edf", events, starts=[0, 1, 10, 11], kind="EDF+D"),
        "b.edf": save_run("b.edf", [(1, "left")], 1, rate=200),
    }
    words = f"a.edf b.edf {EPOCHS} --padding nan --decimate 3 --windows 10:12 --reference average"
    series, labels, groups, _ = converted(warpkin, words)
    rows = warpkin(f"info {words} -o -").rows
    assert [(row["label"], row["group"]) for row in rows] == [*zip(labels, groups, strict=True)]
    for row, found in zip(rows, series, strict=True):
        start = int(row["start"]) + 200 * int(row["stored_series"])
        expected = decimated(signals[row["file"]][:, start : start + 30], 3)
        assert_close([found], [expected - expected.mean(0)])
    times = [[float(row[column]) for row in rows] for column in ("onset", "start_seconds")]
    assert times[0] == pytest.approx([0.5] * 2 + [10.304] * 2 + [1] * 4)
    assert times[1] == pytest.approx([0.3, 0.66, 10.1, 10.46, 0.8, 0.98, 1.16, 1.34])
    save("x.h5", walks(0, 2, 1, 8))
    assert warpkin("info x.h5 --windows 4 -o -").out.splitlines()[-1] == "3,x.h5,1,4,nan,nan,,1"


def test_the_steps_apply_in_their_stated_order(warpkin):
    expected = windows_of(decimated(save_runs(), 3), 10, 6)
    words = f"a.edf b.edf --reference average --windows 10:6 --decimate 3 {EPOCHS}"
    series, labels, groups, run = converted(warpkin, words)
    assert_close(series, expected - expected.mean(1, keepdims=True))
    assert labels == [*np.repeat(["left", "right", "left", "right", "left"], 3)]
    assert groups == ["a.edf"] * 9 + ["b.edf"] * 6
    assert float(run.summary["input_rate"]) == 100 / 3


@pytest.mark.parametrize(
    ("longest", "factor", "length", "stride"),
    [(60, 1, 9, 4), (60, 7, 3, 3), (60, 2, 5, 11), (180_000, 2, 9001, 7000), (90_000, 3, 50, 9000)],
)
def test_cuts_of_unequal_series_agree_with_numpy(warpkin, longest, factor, length, stride):
    """The longest series take several parts to read, and the widest stride skips samples."""
    stored = [walks(i, 3, size) for i, size in enumerate([47, 8, longest, 2 * length + 13])]
    save("x.h5", stored, [5, 6, 7, 8])
    shorter = [decimated(one, factor) for one in stored]
    words = f"x.h5 --decimate {factor} --windows {length}:{stride}"
    series, labels, groups, run = converted(warpkin, words)
    assert_close(series, windows_of(shorter, length, stride))
    counts = [max(0, (one.shape[1] - length) // stride + 1) for one in shorter]
    assert labels == [*np.repeat([*"5678"], counts)]
    assert groups == [*np.repeat([*"0123"], counts)]
    assert ("were left out" in run.err) == (0 in counts)
    words = f"x.h5 --decimate {factor} --reference average"
    assert_close(converted(warpkin, words)[0], [one - one.mean(0) for one in shorter])
    assert (
        warpkin(f"info {words}").summary["checksum"] == warpkin("info cut.h5").summary["checksum"]
    )


def test_missing_samples_are_refused_or_filled_before_anything_is_averaged(warpkin):
    whole = np.arange(2 * 2 * 13.0).reshape(2, 2, 13) * [[1], [3]]
    stored = whole.copy()
    stored[:, :, 12] = np.nan  # in no window
    save("x.h5", stored)
    assert_close(converted(warpkin, "x.h5 --windows 4")[0], windows_of(whole, 4, 4))
    stored[1, 1, 3:6] = np.nan
    save("x.h5", stored)
    words = "x.h5 --decimate 2 --windows 2 --reference average"
    warpkin.refuses(3, ["x.h5: series 1, channel 1, position 3 "], f"info {words}")
    expected = windows_of(decimated(whole, 2), 2, 2)
    found = converted(warpkin, f"{words} --missing interpolate")[0]
    assert_close(found, expected - expected.mean(1, keepdims=True))


@pytest.mark.skipif(SANITIZED, reason="a sanitizer holds on to freed memory")
@pytest.mark.usefixtures("without_gpu")
def test_windows_are_not_copied_out(warpkin):
    """As an array of float32, they would take 134 MB."""
    signal = np.random.default_rng(0).integers(-100, 100, 1 << 16, "i1")
    signal.tofile("x.i8")
    signal[54_321:][:512].tofile("one.i8")
    run = warpkin("knn --train x.i8 --test one.i8 --windows 512:1 --metric ed --memory 80M -o -")
    assert (run.rows[0]["neighbor"], run.rows[0]["distance"]) == ("54321", "0")
    assert float(run.summary["peak_memory_mb"]) < 100


def test_a_search_cuts_its_queries_and_leaves_its_subject_whole(warpkin):
    save_runs()
    words = "--epochs left --epoch-window 0:0.4 --decimate 2 --reference average --method window"
    run = warpkin(f"search --subject a.edf --query a.edf {words} -o -")
    found = [(row["subject"], row["start"], row["end"], row["distance"]) for row in run.rows]
    assert found == [("0", "10", "30", "0"), ("0", "175", "195", "0")]


def test_the_table_is_the_same_on_three_ranks(warpkin):
    save_runs()
    words = f"classify --train a.edf b.edf {EPOCHS} --decimate 2 --windows 9:4 --reference average"
    words += " --folds loo --by-group -k 1,3 -o -"
    alone = warpkin(words)
    assert len(alone.rows) == 70
    assert warpkin(words, ranks=3).out == alone.out


def test_a_checkpoint_knows_the_cuts_but_not_the_names_of_the_files(warpkin):
    save_runs()
    words = "classify --train {} b.edf --folds loo --by-group {} -o r.csv"
    cuts = f"{EPOCHS} --decimate 1 --windows 9:2 --reference average"
    warpkin(words.format("a.edf", cuts))
    whole = table_in("r.csv")
    stop(warpkin, words.format("a.edf", cuts))
    manifest = "".join(path.read_text() for path in Path("saved").glob("warpkin-manifest.*"))
    assert all(f"\n--{option.strip()}\n" in manifest for option in cuts.split("--")[1:])
    other = words.format("a.edf", cuts.replace("-0.2:0.5", "-0.1:0.6"))
    warpkin.refuses(3, ["saved"], f"{other} {CHECKPOINTS}")
    shutil.move("a.edf", "moved.edf")
    run = warpkin(f"{words.format('moved.edf', cuts)} --checkpoint saved")
    assert (run.summary["resumed"], table_in("r.csv")) == ("yes", whole)


def test_a_cut_that_cannot_be_made_is_refused_by_name(warpkin):
    save_runs()
    save("x.h5", walks(0, 2, 1, 8))
    Path("x.fa").write_text(">r\nACGTACGT\n")
    Path("k.model").write_text("A\t1\nC\t2\nG\t3\nT\t4\n")
    for code, mentions, words in [
        (2, ["--epoch-window"], "a.edf --epochs all"),
        (2, ["--epochs"], "a.edf --epoch-window 0:1"),
        (2, ["--epoch-window"], "a.edf --epochs all --epoch-window 1:1"),
        (2, ["--epochs"], "a.edf --epochs left, --epoch-window 0:1"),
        (2, ["--windows"], "a.edf --windows 4:0"),
        (3, ["no event 'up'", "'left', 'right', 'rest'"], f"a.edf {EPOCHS} --epochs left,up"),
        (3, ["--epoch-window", "in seconds"], "a.edf --epochs all --epoch-window 0:500"),
        (3, ["--epoch-window", "in seconds"], "a.edf --epochs all --epoch-window 0:1e308"),
        (3, ["--epoch-window", "no sample"], "a.edf --epochs all --epoch-window 0:0.004"),
        (3, ["--epochs", "no events"], f"x.h5 {EPOCHS}"),
        (3, ["--windows 9", "8 samples"], "x.h5 --windows 9"),
        (3, ["--decimate 9", "8 samples"], "x.h5 --decimate 9"),
        (3, ["--reference", "one channel"], "x.h5 --reference average"),
        (3, ["--windows", "bases"], "x.fa --model k.model --windows 2"),
    ]:
        warpkin.refuses(code, mentions, f"info {words}")


def test_a_recording_without_the_events_is_not_passed_over_in_silence(warpkin):
    save_runs()
    save_run("c.edf", [(1, "rest")])
    run = warpkin(f"info a.edf c.edf b.edf {EPOCHS}")
    assert "1 of 3 files give no epoch, first c.edf" in run.err
    run = warpkin(f"knn --train a.edf --test b.edf {EPOCHS} --epochs left,rest -o -")
    assert run.messages("warning") == ["b.edf: has no event 'rest', which --epochs names"]
