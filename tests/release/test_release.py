"""The working tree behaves as the last release did, and reads all that it wrote.

`make test-release` builds that release and names its program in WARPKIN_RELEASE.
WARPKIN_RELEASE_CASES is the number of random command lines for each command.
"""

import os
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from command_lines import COMMANDS, CommandLine, save_inputs

from harness import Warpkin, little_memory, save, walks
from planting import plant
from stopping import CHECKPOINTS, JOBS, NEWER_JOBS, signalled, table_in
from stopping import save_inputs as save_job_inputs

RELEASE = os.environ.get("WARPKIN_RELEASE")
CASES = int(os.environ.get("WARPKIN_RELEASE_CASES") or 40)
STOPPED = 75
# Summary lines that describe how the work was done. They must be there, but may have other values.
ABOUT_THE_WORK = re.compile(
    r"time_|estimated_|peak_memory_mb|memory_mb|disk_mb|tiles|pairs_busiest_rank|candidates"
    r"|strategy|settled_|windows_measured|checkpoints|backend_reason|warpkin$"
)
ADDED_LABELS = re.compile(r"(query|neighbor|row|column)_(label|group)")

pytestmark = pytest.mark.skipif(
    not RELEASE,
    reason="no release to compare with; 'make test-release' builds it, but needs git history",
)


@pytest.fixture(scope="session")
def release():
    return Warpkin("cpu", Path(RELEASE))


@pytest.fixture(scope="session")
def input_folder(tmp_path_factory, release):
    folder = tmp_path_factory.mktemp("inputs")
    save_inputs(folder, release)
    return folder


@pytest.fixture
def _inputs(warpkin, input_folder):
    for path in input_folder.iterdir():
        Path(path.name).symlink_to(path)


def take_table(run, output):
    """The table that a run wrote, or None. Its file is removed, to make way for the next run."""
    if output == "-":
        return run.out
    if not Path(output).exists():
        return None
    table = table_in(output)
    Path(output).unlink()
    return table


def without_groups(table):
    """classify has gained a last column, for a set with groups. No name here holds a comma."""
    if isinstance(table, tuple):
        return table[0], {name: cells for name, cells in table[1].items() if name != "group"}
    text = table.decode() if isinstance(table, bytes) else table
    if not text or not re.match(r"test,.*,group\n", text):
        return table
    text = re.sub(r",[^,\n]*$", "", text, flags=re.MULTILINE)
    return text.encode() if isinstance(table, bytes) else text


def assert_same_table(new, old, words):
    if isinstance(old, tuple):  # HDF5, which may gain attributes, and the labels of its series
        assert set(old[0]) <= set(new[0]), words
        new = {name: cells for name, cells in new[1].items() if not ADDED_LABELS.fullmatch(name)}
        old = old[1]
    assert new == old, words


def summary_of(run, output):
    lines = (run.err if output == "-" else run.out).splitlines()
    return dict(line.split(": ", 1) for line in lines if re.match(r"\w+: ", line))


def assert_same_summary(new, old, words):
    assert set(old) - {"warpkin"} <= set(new), words
    # In a join `pairs` is the answer; elsewhere it counts the pairs considered.
    answers = [
        name
        for name in old
        if not ABOUT_THE_WORK.match(name) and (name != "pairs" or words.startswith("join"))
    ]
    assert {name: new[name] for name in answers} == {name: old[name] for name in answers}, words


def with_as_little_room(words, line):
    """The working tree sets aside less than the release, so it needs a lower limit for tiles."""
    return words.replace(line.tiling(), little_memory("cpu", line.tile_bytes))


def draw_launch(line):
    """Options that must not change the table, and a number of ranks."""
    options = [f"--threads {line.random.randint(1, 3)}"]
    if line.chance(0.25):
        options.append(line.tiling())
    ranks = line.random.randint(2, 4) if line.chance(0.2) else None
    return " ".join(options), ranks


@pytest.mark.usefixtures("_inputs")
@pytest.mark.parametrize("seed", range(CASES))
@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_line_does_what_it_did(warpkin, release, command, seed):
    line = CommandLine(command, seed)
    output = line.random.choice(["r.csv", "r.h5", "-", *["r.paf"] * (command == "search")])
    options, ranks = draw_launch(line)
    words = f"{line} {options} -o {output}"
    is_dry_run, is_valid = seed % 10 == 4, seed % 8 != 7
    if is_dry_run:
        words += line.random.choice([" --dry-run", " --dry-run --ranks 3"])
    elif not is_valid:
        words = line.with_mistake(words)

    old = release.attempt(words, ranks=ranks)
    assert (old.code == 0) == (is_valid or is_dry_run), f"{words}\n{old.err}"
    old_table = take_table(old, output)
    words += " --decoy-check off" * line.tests_significance()
    new = warpkin.attempt(with_as_little_room(words, line) if seed % 4 else words, ranks=ranks)
    assert new.code == old.code, f"{words}\n{new.err}"
    assert len(new.messages("error")) == len(old.messages("error")), f"{words}\n{new.err}"
    if is_dry_run:
        assert not Path(output).exists()
        assert_same_summary(new.summary, old.summary, words)
    else:
        assert_same_table(without_groups(take_table(new, output)), old_table, words)
        assert_same_summary(summary_of(new, output), summary_of(old, output), words)


@pytest.mark.usefixtures("_inputs")
@pytest.mark.parametrize("name", ["cbf_train.h5", "unequal_train.h5", "points5_a.h5"])
def test_a_data_set_of_the_release_opens(warpkin, release, name):
    old = release("info", name).summary
    assert old.items() <= warpkin("info", name).summary.items()
    warpkin("convert", name, "-o", "again.h5")
    assert release("info again.h5").summary["checksum"] == old["checksum"]


def visible_numbers(page):
    text = re.sub(r"<style.*?</style>|<[^>]*>", " ", Path(page).read_text(), flags=re.DOTALL)
    return set(re.findall(r"\d+(?:\.\d+)?", text))


@pytest.mark.usefixtures("_inputs")
@pytest.mark.parametrize("seed", range(max(CASES // 10, 1)))
@pytest.mark.parametrize("command", COMMANDS)
def test_a_result_of_the_release_opens(warpkin, release, command, seed):
    words = f"{CommandLine(command, f'result {seed}')} -o r.h5"
    release(words)
    release("report r.h5 -o old.html")
    warpkin("report r.h5 -o new.html")
    assert visible_numbers("old.html") <= visible_numbers("new.html"), words
    if command == "matrix":
        with h5py.File("r.h5") as file:
            rows = len(file["distance"])
        assert warpkin("info r.h5:distance").summary["series"] == str(rows)


def stop_everywhere(release, words, ranks=None):
    """Stops the release at every chance, and returns copies of its checkpoints in order."""
    copies = []
    while True:
        run = release.attempt(
            f"{words} {CHECKPOINTS}", through=signalled(), ranks=None if copies else ranks
        )
        if run.code == 0:
            return copies, run
        assert (run.code, len(copies) < 500) == (STOPPED, True), f"{words}\n{run.err}"
        copies.append(shutil.copytree("saved", f"stop{len(copies)}"))


def assert_resumes(warpkin, release, words, output, places, first_ranks=None, line=None):
    """Resumes from that many checkpoints, spread evenly from the first to the last."""
    words += f" -o {output}"
    copies, last = stop_everywhere(release, words, first_ranks)
    whole = take_table(last, output)
    assert copies, words
    chosen = sorted({(len(copies) - 1) * i // (places - 1) for i in range(places)})
    for turn, stop in enumerate(chosen):
        resume = f"{words} --checkpoint {copies[stop]}"
        resume = with_as_little_room(resume, line) if line else resume
        run = None
        if turn % 3 == 2:  # the working tree first adds a checkpoint of its own to the release's
            run = warpkin.attempt(f"{resume} --checkpoint-every 0 --threads 1", through=signalled())
        if run is None or run.code == STOPPED:
            run = warpkin.attempt(resume, ranks=3 if turn == 1 else None)
        assert (run.code, run.summary.get("resumed")) == (0, "yes"), f"{resume}\n{run.err}"
        assert not any("damaged" in warning for warning in run.messages("warning")), resume
        assert_same_table(take_table(run, output), whole, resume)


@pytest.mark.parametrize("job", JOBS)
def test_a_checkpoint_of_every_kind_of_job_resumes(warpkin, release, job):
    save_job_inputs()
    output = ["r.csv", "r.h5"][list(JOBS).index(job) % 2]
    assert_resumes(warpkin, release, JOBS[job], output, places=8)


@pytest.mark.usefixtures("_inputs")
@pytest.mark.parametrize("seed", range(max(CASES // 10, 1)))
@pytest.mark.parametrize("command", COMMANDS)
def test_a_checkpoint_of_a_random_command_line_resumes(warpkin, release, command, seed):
    line = CommandLine(command, f"checkpoint {seed}")
    words = f"{line} {line.tiling()}" if seed % 4 == 3 else str(line)
    output = line.random.choice(["r.csv", "r.h5"])
    assert_resumes(warpkin, release, words, output, 5, 2 if seed % 2 else None, line)


@pytest.mark.parametrize("output", ["r.csv", "r.h5"])
def test_a_table_that_the_release_began_gains_no_column_of_groups(warpkin, release, output):
    save_job_inputs()
    assert_resumes(warpkin, release, NEWER_JOBS["groups"], output, places=4)


def test_a_search_for_discoveries_ends_as_the_release_began_it(warpkin, release):
    """With the check, this search has other decoys, and so another table."""
    plant("spikes", 0, 6000, [16, 20], [0, 1] * 6).save()
    words = "search --subject subject.h5 --query queries.h5 --fdr 0.01"
    assert warpkin(f"{words} -o -").out != release(f"{words} -o -").out
    assert_resumes(warpkin, release, words, "r.csv", places=4)


def test_a_result_whose_long_labels_the_release_padded_resumes(warpkin, release):
    save("a.h5", walks(0, 40, 12), np.array(["x" * 300, "short"] * 20, "S"))
    words = "classify --train a.h5 --test a.h5 -o r.h5"
    copies, _ = stop_everywhere(release, words)
    table = table_in("r.h5")
    warpkin(f"{words} --checkpoint {copies[len(copies) // 2]}")
    assert_same_table(table_in("r.h5"), table, words)


@pytest.mark.parametrize("options", ["-o r.paf", "--max-p 0.1 -o r.paf", "--top 2 -o r.csv"])
def test_a_mapping_of_the_release_resumes_without_qualities(warpkin, release, options):
    bases = "".join(np.random.default_rng(0).choice(list("ACGT"), 2000))
    Path("g.fa").write_text(f">g\n{bases}\n")
    Path("k.model").write_text("A 1\nC 2\nG 4\nT 8\n")
    save("q.h5", walks(0, 5, 1, 20))
    words, output = f"search --subject g.fa --model k.model --query q.h5 {options}".split(" -o ")
    assert_resumes(warpkin, release, words, output, places=4)
