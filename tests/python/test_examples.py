"""Runs the manual's Python blocks: a page's blocks in order, in one empty folder.

A new example may need a file in INPUTS. tests/cli/test_manual.py runs the sh blocks.
"""

import re
from datetime import datetime, timezone
from pathlib import Path
from uuid import UUID

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness import ROOT, column, walks
from package import blocks_of, python, wk

NANOPORE = "data/signals/nanopore"
SHARED_INPUTS = {
    **{f"GunPoint_{half}.ts": "data/series/GunPoint" for half in ("TRAIN", "TEST")},
    **{f"S001R{run}.edf": "data/signals/eeg" for run in ("04", "08", "12")},
    "r9.4_450bps_6mer.model": NANOPORE,
    "genome.fa.gz": f"{NANOPORE}/ecoli",
}
TRIALS = walks(0, 6, 2, 20)


def save_epochs(name, warpkin, shared):
    import mne

    events = np.column_stack([np.arange(6) * 20, np.zeros(6, int), np.arange(6) % 2 + 1])
    epochs = mne.EpochsArray(TRIALS * 1e-6, mne.create_info(2, 100, "eeg"), events)
    epochs.save(name, fmt="double")


def save_long_frame(name, warpkin, shared):
    import pandas

    rows = [(i, t, *TRIALS[i, :, t]) for i in range(6) for t in range(10 + i)]
    frame = pandas.DataFrame(rows, columns=["id", "time", "x", "y"])
    frame.sample(frac=1, random_state=0).to_parquet(name)


def fast5_reads(shared):
    return sorted((shared / NANOPORE / "ecoli/reads").iterdir())[:2]


def save_pod5(name, warpkin, shared):
    import pod5

    never, texts = datetime(2020, 1, 1, tzinfo=timezone.utc), [""] * 5
    run = pod5.RunInfo("a", never, 4095, -4096, {}, *texts, never, "", 4000, "", *texts, {})
    ending = pod5.EndReason(pod5.EndReasonEnum.UNKNOWN, False)
    with pod5.Writer(name) as writer:
        for number, path in enumerate(fast5_reads(shared)):
            with h5py.File(path) as file:
                (read,) = file["Raw/Reads"].values()
                channel = file["UniqueGlobalKey/channel_id"].attrs
                scale = pod5.Calibration(
                    channel["offset"], channel["range"] / channel["digitisation"]
                )
                about = UUID(int=number), pod5.Pore(1, 1, ""), scale, number, 0, 0, ending, run
                writer.add_read(pod5.Read(*about, signal=read["Signal"][:]))


def save_pairs(name, warpkin, shared):
    warpkin("generate expo --count 2000 --length 2 -o points.h5")
    warpkin(f"join points.h5 --eps 0.0004 -o {name}")


INPUTS = {
    "trials-epo.fif": save_epochs,
    "walks.parquet": save_long_frame,
    "reads.pod5": save_pod5,
    "pairs.h5": save_pairs,
}


@pytest.fixture
def run_block(warpkin, shared, monkeypatch):
    """Runs code among the names that earlier blocks left, and returns those."""
    monkeypatch.setenv("MPLBACKEND", "agg")
    for name, folder in SHARED_INPUTS.items():
        # The region that holds the reads stands in for the genome, which is 18 times as long.
        Path(name).symlink_to(shared / folder / name.replace("genome.fa.gz", "region.fa"))
    names = {"warpkin": wk}

    def run(block):
        for package in re.findall(r"^(?:import|from) (\w+)", block, re.MULTILINE):
            pytest.importorskip(package)
        if 'device="cuda"' in block and warpkin.backend != "cuda":
            pytest.skip("needs a GPU, so 'make test-gpu' runs it")
        for name in INPUTS:
            if f'"{name}"' in block:
                INPUTS[name](name, warpkin, shared)
        exec(block, names)
        return names

    return run


def example_with(word):
    (block,) = (block for block in blocks_of("docs/python.md") if word in block)
    return block


# These have tests of their own, below.
IMPORTS = ("import mne", "import pandas", "import pod5", "import torch", "import MPI")
PAGES = [f"docs/{page.name}" for page in sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.usefixtures("without_gpu")
@pytest.mark.filterwarnings("error::warpkin.WarpkinWarning")
@pytest.mark.parametrize("page", [one for one in PAGES if blocks_of(one) and "tutorial" not in one])
def test_every_block_of_a_page_runs(run_block, page):
    for block in blocks_of(page):
        if page != "docs/python.md" or not any(words in block for words in IMPORTS):
            run_block(block)


def test_the_readme_gives_gunpoints_accuracy(run_block, capsys):
    run_block("".join(blocks_of("README.md")))
    assert capsys.readouterr().out == "0.9067\n"


@pytest.mark.filterwarnings("error::warpkin.WarpkinWarning")
def test_the_tutorial_gives_the_numbers_that_it_shows_in_both_ways(warpkin, run_block, capsys):
    page = "docs/tutorial.md"
    (shown,) = blocks_of(page, "text")
    commands = "".join(blocks_of(page, "sh")).splitlines()
    printed = "".join(warpkin(line.removeprefix("warpkin")).out for line in commands)
    assert set(shown.splitlines()) <= set(printed.splitlines())
    names = run_block("".join(blocks_of(page)))
    assert capsys.readouterr().out == shown + shown.splitlines(keepends=True)[0]
    stored = wk.load_result("scored.h5")
    assert_array_equal(names["result"]["distance"], stored["distance"])
    assert_array_equal(names["predicted"], stored["prediction"])
    assert Path("barycentres.png").read_bytes().startswith(b"\x89PNG")


def test_mnes_epochs_are_a_set(run_block):
    names = run_block(example_with("import mne"))
    found = wk.classify(names["X"], names["y"], TRIALS)
    assert found["prediction"].tolist() == [1, 2] * 3
    assert_allclose(found["distance"], 0, atol=1e-5)


@pytest.mark.usefixtures("without_gpu")
def test_a_long_frame_is_a_set(run_block):
    found = wk.pairwise_distances(run_block(example_with("import pandas"))["X"])
    assert_array_equal(found, wk.pairwise_distances([TRIALS[i, :, : 10 + i] for i in range(6)]))


def test_reads_from_pod5_map_where_those_from_fast5_do(warpkin, run_block, shared):
    mapped = run_block(example_with("import pod5"))["mapped"]
    words = "search --subject genome.fa.gz --model r9.4_450bps_6mer.model -o - --query"
    rows = warpkin(words, *fast5_reads(shared)).rows
    for name in ("subject_start", "subject_end", "query_start"):
        assert_array_equal(np.hstack([one[name] for one in mapped]), column(rows, name))


def test_tensors_on_the_gpu_are_their_own_nearest(run_block):
    assert_array_equal(run_block(example_with("import torch"))["indices"][:, 0], range(10))


@pytest.mark.slow
@pytest.mark.usefixtures("run_block")
def test_every_rank_gets_gunpoints_accuracy():
    pytest.importorskip("mpi4py")
    assert python("-c", example_with("import MPI"), ranks=2).out.count("0.90666") == 2
