"""No option is ignored in silence: it changes the outcome, is refused, or gets a warning.

The options come from each command's help, so a new one fails here until it has a value in PROBES.
"""

import re
from functools import cache
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
from test_array_input import save_idx
from test_brainvision_wfdb_input import save_brainvision, save_wfdb
from test_combined_input import save_har
from test_edf_input import save_edf
from test_nanopore_input import save_fast5, save_slow5, squiggle

from harness import PROGRAM, ROOT, execute, save, save_mat73, walks
from stopping import stop

# A value for each option that differs from its default, and from what the inputs here imply.
READING = """--labels last|--combine channels|--channels 2|--label-conflict last|--axes channel,time
--missing interpolate|--padding nan|--ignore-columns 2|--series-column 1|--time-column 1
--channel-column 1|--skip-lines 1|--header yes|--decimal comma|--dtype u8|--signals 2
--model k.model|--events yes|--skip-events 1|--max-events 1|--spread|--epochs all --epoch-window 0:1
--rna|--dna|--epoch-window 0:1|--decimate 2|--windows 3|--reference average"""
OTHERS = """-k 2|--paths|--folds 3|--shuffle 1|--by-group|--vote distance|--ties smallest|--radius 1
--method seeded|--top 2|--max-distance 1|--fdr 0.5|--max-p 0.5|--steps classic|--stay 2|--skip 2
--query-norm all|--subject-norm none|--percentile 5|--weights 2|--seeds coarse|--seed-share 0.5
--decoys reversed|--surrogates 2|--seed 1|--subject-axes time,channel|--query-axes time,channel
--subject-ignore-columns 1|--query-ignore-columns 1|--eps 9|--count|--index none|--gpu-share 0.5
--metric ed-i|--rotate|--sum-roots|--znorm|--squared|--precision f64|--train-labels y.txt
--test-labels y.txt|--label-file y.txt|--groups y.txt|--no-prune|--prune screen|--backend reference
--memory 1M|--dry-run|--ranks 2|--checkpoint saved|--checkpoint-every 1|--length 7
--classes 2|--shapes 1x3|--seconds 9|--pairs 2x3|--noise|--train y.txt|--test y.txt|--subject y.txt
--query y.txt|-o other.h5|--store f32|--contiguous|--with-labels|--query-groups 2|--exclusion 2
--min-mapq 1|--unmapped|--motifs 1|--discords 1|--decoy-check on|--slope 1
--classifier centroid|--probabilities|--iterations 1|--nested|--resamples 2|--permutations 2
--restarts 3|--dba-steps 1|--sample 3|--centers c.h5|--init y.txt|--by-label
--test-groups y.txt"""
PROBES = {probe.split()[0]: probe for probe in re.split(r"[|\n]", f"{READING}\n{OTHERS}")}
FOR_READING = [probe.split()[0] for probe in re.split(r"[|\n]", READING)]
# These change only the time that a small job takes, or what is shown while it runs.
UNSEEN = {"--quiet", "--no-prune", "--prepare", "--threads"}
# A search refuses the first, shows any input's labels for the second, and weighs by the third.
OTHERWISE_IN_A_SEARCH = {"--ignore-columns", "--labels", "--spread"}

COMMANDS = {
    "info": "{}",
    "convert": "{} -o out.h5",
    "classify": "--train {0} --test {0} --train-labels y.txt -o -",
    "regress": "--train {0} --test {0} --train-labels y.txt --test-labels y.txt -o -",
    "knn": "--train {0} --test {0} -o -",
    "matrix": "{} -o -",
    "join": "{} --eps 1 -o -",
    "search": "--subject {0} --query {0} -o -",
    "profile": "{} --length 1 -o -",
    "cluster": "{} -k 1 --iterations 0 -o -",
    "average": "{} -o out.h5",
}
SERIES = np.round(walks(0, 6, 8) * 10 + 100)
ROWS = [",".join(f"{value}" for value in row) for row in SERIES]
LABELS = [0, 1, 1, 0, 1, 0]
READS = {f"r{i}": squiggle(i, 5) for i in range(6)}


def written(name, text):
    Path(name).write_text(text)
    return name


def made(name, write, *arguments, **keywords):
    write(name, *arguments, **keywords)
    return name


# For each row of io/format_list.h: makes a file, and returns the words that read it.
FORMATS = {
    "har": lambda: made("har", save_har, "train", walks(0, 6, 9, 9), LABELS, LABELS) + "/train",
    "folder": lambda: str(Path(save_fast5("reads/x.fast5", READS)).parent),
    "mat73": lambda: made("x.mat", save_mat73, X=SERIES),
    "mat": lambda: made("x.mat", scipy.io.savemat, {"X": SERIES}),
    "npy": lambda: made("x.npy", np.save, SERIES),
    "npz": lambda: made("x.npz", np.savez, X=SERIES, y=LABELS),
    "fast5": lambda: save_fast5("x.fast5", READS),
    "hdf5": lambda: save("x.h5", [row[None, i // 2 :] for i, row in enumerate(SERIES)], LABELS),
    "slow5": lambda: save_slow5("x.slow5", READS),
    "edf": lambda: save_edf("x.edf", dict(zip("abc", SERIES, strict=False))),
    "brainvision": save_brainvision,
    "wfdb": lambda: save_wfdb("x 3\n" + "x.dat 16\n" * 3),
    "binary": lambda: made("x.i16", SERIES.astype("<i2").tofile),
    "idx": lambda: made("x-idx2-ubyte", save_idx, SERIES),
    "cifar": lambda: made("data_batch_1.bin", lambda name: Path(name).write_bytes(bytes(3073 * 2))),
    "fasta": lambda: written("x.fa", ">r\nACGTTACA\n"),
    "ts": lambda: written("x.ts", "@classLabel true a\n@data\n" + ":a\n".join([*ROWS, ""])),
    "arff": lambda: written(
        "x.arff",
        "@relation x\n@attribute class {a}\n"
        + "".join(f"@attribute t{i} numeric\n" for i in range(8))
        + "\na,".join(["@data", *ROWS]),
    ),
    "table": lambda: written("x.csv", "".join(f"{i % 2},{row}\n" for i, row in enumerate(ROWS))),
}

NANOPORE = {"folder", "fast5", "slow5"}
# The formats that heed each released option, with the values and files above.
HEEDED_BY = {
    **dict.fromkeys(["--header", "--decimal", "--skip-lines", "--ignore-columns"], ("table",)),
    **dict.fromkeys(["--combine", "--label-conflict", "--skip-events", "--max-events"], ()),
    "--labels": {"table"},
    "--axes": {"mat73", "mat", "npy", "npz", "idx", "cifar", "table"},
    "--channels": FORMATS.keys() - NANOPORE - {"fasta"},
    "--padding": FORMATS.keys() - {"fasta"},
    "--dtype": {"cifar"},
    "--model": {"fasta", *NANOPORE},
    "--events": FORMATS.keys() - {"fasta"},
    "--spread": {"fasta"},
}


@cache
def options_of(command):
    return re.findall(r"^  (--?[a-z][\w-]*)", execute([PROGRAM, command, "--help"]).out, re.M)


def warned_of(run):
    return sorted(text.split()[0] for text in run.messages("warning") if "has no effect" in text)


def outcome(run, *files):
    """The table, the summary without what varies from run to run, and the files' samples."""
    varying = ("warpkin: ", "time_", "peak_memory", "shuffle")
    text = (run.out + run.err).replace(", labels in y.txt", "")  # said even if they are not read
    lines = [line for line in text.splitlines() if not line.startswith(varying)]
    for name in files:
        with h5py.File(name) as file:
            lines += [(key, array[:].tobytes()) for key, array in file.items()]
    return lines


def is_ignored(run, before, option, *files):
    """Whether the option had no effect. It must then have got a warning, and otherwise none."""
    if run.code:
        assert run.code in (2, 3, 4), run.err
        return False
    is_same = outcome(run, *files) == before
    assert (option in warned_of(run)) == is_same, f"{option}\n{run.err}"
    return is_same


def test_every_format_and_command_is_covered():
    rows = re.findall(r"^    ROW\((\w+)\)", (ROOT / "io/format_list.h").read_text(), re.M)
    assert rows == [*FORMATS]
    for command in re.findall(r"^  ([a-z]+)", execute([PROGRAM, "--help"]).out, re.M):
        options = set(options_of(command)) if command != "mtss" else set()
        assert options <= PROBES.keys() | UNSEEN
        assert ("--missing" in options) == (command in COMMANDS)


def open_format(warpkin, kind):
    """The words that read a file of that format, and what `info` says of it."""
    written("k.model", "A\t1\t1\t1\nC\t2\t1\t1\nG\t4\t1\t1\nT\t8\t1\t1\n")
    name, needed = FORMATS[kind](), "--model k.model" * (kind == "fasta")
    plain = warpkin.attempt(f"info {name} {needed}")
    if "built without" in plain.err:
        pytest.skip(plain.err)
    assert (plain.code, warned_of(plain)) == (0, [])
    return name, needed, plain


def passed_over_by(kind):
    return sorted(option for option, kinds in HEEDED_BY.items() if kind not in kinds)


@pytest.mark.usefixtures("without_gpu")
@pytest.mark.parametrize("kind", FORMATS)
def test_every_command_warns_of_every_option_that_a_format_passes_over(warpkin, kind):
    name, needed, plain = open_format(warpkin, kind)
    written("y.txt", "0\n" * int(plain.summary["series"]))
    for command, words in COMMANDS.items():
        given = passed_over_by(kind)
        if command in ("search", "profile"):
            given = [option for option in given if option not in OTHERWISE_IN_A_SEARCH]
        quick = "--metric dtw --radius 0" + " --method window" * (command == "search")
        more = [*map(PROBES.get, given), needed, quick * (command not in ("info", "convert"))]
        run = warpkin(" ".join([command, words.format(name), *more]))
        assert warned_of(run) == given, command
        assert command != "info" or outcome(run) == outcome(plain)


@pytest.mark.sample(cpu=1, gpu=0)
@pytest.mark.parametrize("kind", FORMATS)
def test_every_option_for_reading_alone_on_every_format(warpkin, kind):
    name, needed, plain = open_format(warpkin, kind)
    ignored = [
        option
        for option in FOR_READING
        if option not in needed.split()
        and is_ignored(
            warpkin.attempt(f"info {name} {needed} {PROBES[option]}"), outcome(plain), option
        )
    ]
    assert sorted(ignored) == passed_over_by(kind)


@pytest.mark.sample(cpu=1, gpu=0)
@pytest.mark.usefixtures("without_gpu")
@pytest.mark.parametrize(
    "words",
    [
        "info x.ts -o -",
        "convert x.h5 -o out.h5",
        "classify --train x.h5 --folds loo -k 4 -o -",
        "regress --train x.h5 --folds 2 -k 3 -o -",
        "knn --train x.npy -o -",
        "matrix x.h5 -o -",
        "join x.h5 --eps 30 --index grid -o -",
        "search --subject x.ts --query x.ts -o -",
        "profile x.ts --length 4 -o -",
        "generate walk --count 3 -o out.h5",
    ],
    ids=lambda words: words.split()[0],
)
def test_every_other_option_of_every_command(warpkin, words):
    FORMATS["ts"]()
    FORMATS["npy"]()
    save("x.h5", SERIES.astype("f4"), LABELS)
    written("y.txt", "1\n1\n1\n0\n0\n0\n")
    files = ["out.h5"] * words.endswith("out.h5")
    before = outcome(warpkin(words), *files)
    for option in options_of(words.split()[0]):
        probe = PROBES.get(option, "")
        if option in UNSEEN or (option in FOR_READING and "generate" not in words):
            continue
        probe = "--count 2" if option == "--count" and "generate" in words else probe
        is_ignored(warpkin.attempt(f"{words} {probe}"), before, option, *files)


def test_options_that_only_some_ways_of_working_heed(warpkin):
    save("x.h5", SERIES)
    np.savetxt("x.csv", SERIES)
    written("long.csv", "id,value\na,1\na,2\n")
    for words, expected in [
        ("join x.h5 --eps 1 --index grid --prune bounds --no-prune", ["--no-prune", "--prune"]),
        ("join x.h5 --eps 1 --index none --gpu-share 0 --prune bounds", ["--gpu-share"]),
        ("knn --train x.h5 --prune bounds --no-prune", ["--prune"]),
        ("knn --train x.h5 --prune bounds --backend reference", ["--prune"]),
        ("knn --train x.csv --test x.h5 --test-labels y --header no", ["--test-labels"]),
        ("search --subject x.h5 --query x.h5 --max-p 1 --decoys surrogate --seed 1", []),
        ("search --subject x.h5 --query x.h5 --max-p 1 --decoys reversed --seed 1", ["--seed"]),
        ("search --subject x.h5 --query x.csv --axes series,time --query-axes series,time", []),
        ("bench --shapes 1x2 --pairs 2x2 --seconds 1 --backend cpu", ["--seconds"]),
        ("knn --train x.h5 --test long.csv --series-column id --label-conflict last", []),
        ("info x.h5 x.h5 --combine series", []),
    ]:
        assert warned_of(warpkin(words)) == expected, words


@pytest.mark.parametrize(
    ("words", "option"),
    [
        ("join x.h5 --eps 9 --index grid --no-prune", "--no-prune"),
        ("join x.h5 --eps 9 --index none --gpu-share 0", "--gpu-share"),
        ("search --subject x.h5 --query x.h5 --max-p 1 --seed 1", "--seed"),
    ],
)
def test_the_warning_comes_before_the_work(warpkin, words, option):
    save("x.h5", walks(0, 60, 1, 8))
    assert warned_of(stop(warpkin, f"{words} -o r.csv")) == [option]


def test_one_rank_warns_and_all_refuse(warpkin):
    save("x.h5", SERIES)
    run = warpkin.attempt("knn --train x.h5 --header no --series-column id", ranks=2)
    assert (run.code, warned_of(run)) == (3, ["--header"])
    assert run.messages("error") == [
        "--series-column cannot apply, since no input is a text table; drop it"
    ]
