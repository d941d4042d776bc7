"""Mapping nanopore signal: real reads against their alignments, and a made-up genome."""

import csv
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from test_nanopore_input import rna_read, save_fast5

from harness import EMULATED, SANITIZED, Warpkin, column, little_memory, read_csv, save
from report_page import draw, section, table
from stopping import CHECKPOINTS, signalled

unsanitized = pytest.mark.skipif(
    SANITIZED, reason="too slow under the sanitizers; smaller tests cover it"
)


@pytest.fixture
def folder(shared):
    return shared / "data/signals/nanopore"


def read_paf(path):
    return [line.split("\t") for line in Path(path).read_text().splitlines()]


def count_correct(found, truth, slack=0):
    """A best match is correct if it ends inside one of its read's alignments, on that strand."""
    return sum(
        any(
            true[0] == line[0]
            and true[4:7] == line[4:7]
            and int(true[7]) - slack
            <= int(line[8 if line[4] == "+" else 7])
            <= int(true[8]) + slack
            for true in truth
        )
        for line in found
        if "tp:A:P" in line
    )


def qualities(found):
    return [int(line[11]) for line in found]


def map_reads(warpkin, folder, subject, reads, options="", model="r9.4_450bps_6mer.model"):
    files = ["--subject", folder / subject, "--query", folder / reads, "--model", folder / model]
    run = warpkin.attempt(f"search -o r.paf {options}", *files)
    if run.code == 3 and "slow5lib" in run.err:
        pytest.skip("this build has no slow5lib")
    assert run.code == 0, run.err
    return run, read_paf("r.paf")


@unsanitized
@pytest.mark.parametrize(
    ("options", "fewest"), [("", 111), ("--spread", 110), ("--method seeded", 108)]
)
@pytest.mark.sample(cpu=1)
def test_raw_reads_map_to_their_region(warpkin, folder, options, fewest):
    _, found = map_reads(warpkin, folder, "ecoli/region.fa", "ecoli/reads", options)
    assert len(found) == 112
    truth = read_paf(folder / "ecoli/truth_region.paf")
    assert count_correct(found, truth) >= fewest
    confident = [line for line in found if int(line[11]) >= 20]
    assert count_correct(confident, truth) == len(confident) >= 100


@unsanitized
@pytest.mark.sample(cpu=0)
def test_raw_reads_map_to_the_whole_genome(warpkin, folder):
    _, found = map_reads(warpkin, folder, "ecoli/genome.fa.gz", "ecoli/reads")
    truth = read_paf(folder / "ecoli/truth_genome.paf")
    assert count_correct(found, truth) >= 106
    confident = [line for line in found if int(line[11]) >= 20]
    assert count_correct(confident, truth) == len(confident)


@unsanitized
@pytest.mark.sample(cpu=0)
def test_discoveries_among_raw_reads(warpkin, folder):
    run, found = map_reads(warpkin, folder, "ecoli/region.fa", "ecoli/reads", "--fdr 0.05")
    assert run.summary["decoys"] == "subject"
    assert not run.messages("warning")
    assert count_correct(found, read_paf(folder / "ecoli/truth_region.paf")) >= 108


@pytest.mark.parametrize("options", ["", "--fdr 0.05"])
@pytest.mark.sample(cpu=2)
def test_blow5_reads_map(warpkin, folder, options):
    _, found = map_reads(warpkin, folder, "sars2/reference.fa", "sars2/reads.blow5", options)
    assert count_correct(found, read_paf(folder / "sars2/truth.paf"), slack=100) == 5
    assert qualities(found) == [60] * 5


def test_a_real_read_that_ties_between_two_repeats_has_no_quality(warpkin, folder):
    first = map_reads(warpkin, folder, "sars2/reference.fa", "sars2/reads.blow5")[1][0]
    header, *lines = (folder / "sars2/reference.fa").read_text().splitlines()
    bases = "".join(lines)
    Path("twice.fa").write_text(
        f"{header}\n{bases}{bases[int(first[7]) - 20 : int(first[8]) + 20]}"
    )
    found = map_reads(warpkin, folder, Path("twice.fa").resolve(), "sars2/reads.blow5")[1]
    assert qualities(found) == [0, 60, 60, 60, 60]


@unsanitized
@pytest.mark.sample(cpu=1)
def test_reads_from_another_genome_are_not_confident(warpkin, folder):
    run, found = map_reads(warpkin, folder, "sars2/reference.fa", "ecoli/reads")
    assert (len(found), run.summary["mapped_confidently"]) == (112, "0")
    assert max(qualities(found)) < 10


def test_a_reference_without_room_for_a_runner_up_gives_no_confidence(warpkin, folder):
    """On these 400 bases of another genome, the ratio of costs alone would give up to 60."""
    bases = "".join((folder / "sars2/reference.fa").read_text().splitlines()[1:])
    Path("short.fa").write_text(f">short\n{bases[1000:1400]}\n")
    inputs = (Path("short.fa").resolve(), "rna/sequin_rna.blow5")
    run, found = map_reads(warpkin, folder, *inputs, model="rna/5mer_levels_v1.txt")
    assert qualities(found) == [0] * 8
    assert any("too short" in warning for warning in run.messages("warning"))


@unsanitized
@pytest.mark.sample(cpu=1)
def test_direct_rna_maps_to_its_transcripts(warpkin, folder):
    inputs = ("rna/rnasequin_sequences_2.4.fa", "rna/sequin_rna.blow5")
    run, found = map_reads(warpkin, folder, *inputs, model="rna/5mer_levels_v1.txt")
    truth = read_paf(folder / "rna/sequin_rna.minimap2.paf")
    assert run.summary["molecule"] == "rna"
    assert count_correct(found, truth, slack=10) == 8
    # These two end in exons that two transcripts share.
    assert [int(line[11]) for line in found if line[0][:4] in ("702c", "7e0f")] == [0, 0]
    subject, reads = (folder / name for name in inputs)
    dna_model = folder / "r9.4_450bps_6mer.model"
    words = ["--subject", subject, "--query", reads, "--model", dna_model]
    warpkin.refuses(3, ["is a model of DNA", "direct RNA"], "search -o r.paf", *words)


@unsanitized
@pytest.mark.parametrize("steps", ["bounded", "classic"])
@pytest.mark.sample(cpu=0)
def test_exact_answers_for_ready_made_events(warpkin, folder, steps):
    files = ["--subject", folder / "ecoli/region.fa", "--query", folder / "ecoli/events256.tsv"]
    words = f"search --labels first --squared --steps {steps} -o - --model"
    rows = warpkin(words, folder / "r9.4_450bps_6mer.model", *files).rows
    with open(folder / "ecoli/answers_region.tsv") as file:
        answers = {
            one["read_id"]: one
            for one in csv.DictReader(file, delimiter="\t")
            if one["steps"] == steps
        }
    wanted = [answers[row["query_name"]] for row in rows]
    assert [row["strand"] for row in rows] == [one["strand"] for one in wanted]
    ends = column(rows, "subject") * 259_995 + column(rows, "end") - 1
    np.testing.assert_array_equal(ends, column(wanted, "end_index"))
    np.testing.assert_allclose(column(rows, "distance"), column(wanted, "score"), rtol=2e-3)


IN_GENOME = "search --subject g.fa --model k.model --query q.h5"
COMPLEMENT = str.maketrans("ACGT", "TGCA")


@pytest.fixture
def genome(warpkin):
    """Two sequences, a 4-mer model, and a function from bases to levels."""
    rng = np.random.default_rng(0)
    model = {"".join(kmer): rng.uniform(60, 130) for kmer in product("ACGT", repeat=4)}
    sequences = {name: "".join(rng.choice(list("ACGT"), 9000)) for name in ("007", "chr2")}
    Path("k.model").write_text("".join(f"{kmer}\t{level}\n" for kmer, level in model.items()))
    Path("g.fa").write_text(
        "".join(f">{name} a note\n{bases}\n" for name, bases in sequences.items())
    )
    return sequences, lambda bases: np.array(
        [model[bases[i : i + 4]] for i in range(len(bases) - 3)]
    )


def test_paf_gives_bases_on_the_forward_strand(warpkin, genome):
    sequences, levels = genome
    pieces = [sequences["007"][100:180], sequences["chr2"][5000:5090][::-1].translate(COMPLEMENT)]
    save("q.h5", [levels(piece)[None] for piece in pieces])
    words = f"{IN_GENOME} --query-norm none --fdr 0.05 --surrogates 40 --top 1 -o"
    warpkin(words, "r.paf", ranks=3)
    found = sorted(read_paf("r.paf"))
    assert [line[:9] for line in found] == [
        ["0", "77", "0", "77", "+", "007", "9000", "100", "180"],
        ["1", "87", "0", "87", "-", "chr2", "9000", "5000", "5090"],
    ]
    warpkin(words, "r.csv")
    for line, row in zip(
        found, sorted(read_csv("r.csv"), key=lambda row: row["query"]), strict=True
    ):
        tags = {tag[:2]: tag[5:] for tag in line[12:]}
        assert (tags["tp"], float(tags["di"])) == ("P", 0)
        assert float(tags["qv"]) == pytest.approx(float(row["q"]), rel=1e-5)
        assert line[11] == "60"
        assert [row[name] for name in ("strand", "subject_name", "subject_start")] == [
            line[4],
            line[5],
            line[7],
        ]


def test_the_decoy_subject_is_the_bases_reversed(warpkin, genome):
    sequences, levels = genome
    words = f"{IN_GENOME} --query-norm none --max-p 1 --top 1 -o -"
    forward = sequences["chr2"][2000:2060]
    for rival, decoys_as_good in [
        (forward[::-1], 1),
        (forward.translate(COMPLEMENT)[::-1][:50] * 2, 0),
    ]:
        save("q.h5", [levels(forward)[None], levels(rival)[None] + 0.5])
        run = warpkin(words)
        assert run.summary["decoys"] == "subject"
        second_best = next(row for row in run.rows if row["query"] == "1")
        tests = int(run.summary["decoy_tests"])
        assert (float(second_best["p"]) * (tests + 1) > 1.5) == bool(decoys_as_good)


def test_a_few_reads_get_enough_decoys(warpkin, genome):
    sequences, levels = genome
    save("q.h5", [levels(sequences["007"][100:140])[None], levels("ACGGT" * 8)[None]])
    words = f"{IN_GENOME} --query-norm none --fdr 0.05 -o -"
    run = warpkin(words)
    assert (run.summary["decoys"], run.summary["decoys_per_query"]) == ("subject", "40")
    assert [(row["query"], row["start"]) for row in run.rows] == [("0", "100")]
    assert not warpkin(f"{words} --decoy-check off").rows
    warpkin.refuses(2, ["FASTA", "--decoy-check"], f"{words} --decoy-check on")


def test_reversed_reads_get_a_warning(warpkin, genome):
    sequences, levels = genome
    save("q.h5", np.repeat(levels(sequences["007"][:300]), 8))
    words = f"{IN_GENOME} --events yes --fdr 0.05 --decoys reversed -o -"
    assert "--decoys subject" in warpkin(words).messages("warning")[0]


def test_both_strands_of_a_fasta_query_give_one_alignment(warpkin, genome):
    Path("q.fa").write_text(f">piece\n{genome[0]['chr2'][700:800]}\n")
    warpkin("search --subject g.fa --model k.model --query q.fa --query-norm none -o r.paf")
    wanted = ["piece", "100", "0", "100", "+", "chr2", "9000", "700", "800"]
    assert [line[:9] for line in read_paf("r.paf")] == [wanted] * 2


def test_paf_of_other_signals_takes_its_quality_from_q(warpkin):
    subject = np.random.default_rng(0).normal(size=(1, 1, 4000))
    save("s.h5", subject)
    save("q.h5", subject[:, :, 500:530])
    words = "search --subject s.h5 --query q.h5 --top 1 -o r.paf"
    assert "unmapped" not in warpkin(words).summary
    assert qualities(read_paf("r.paf")) == [255]
    warpkin(f"{words} --max-p 0.05")
    (line,) = read_paf("r.paf")
    assert int(line[11]) == round(-10 * np.log10(float(line[-1].removeprefix("qv:f:"))))
    for option in ("--unmapped", "--min-mapq 1"):
        warpkin.refuses(3, ["not FASTA"], f"{words} {option}")


def test_rna_is_placed_on_the_transcript_as_given(warpkin, genome):
    sequences, levels = genome
    read = rna_read(levels(sequences["chr2"][4000:4200])[::-1])
    save_fast5("reads/a.fast5", {"a": read}, experiment_type="rna")
    save_fast5("silent.fast5", {"a": read})
    words = "search --subject g.fa --model k.model --query"
    warpkin(f"{words} reads -o r.paf", ranks=2)
    (line,) = read_paf("r.paf")
    assert line[4:7] == ["+", "chr2", "9000"]
    np.testing.assert_allclose([int(line[7]), int(line[8])], [4000, 4200], atol=8)
    warpkin(f"{words} silent.fast5 --rna -o r.paf")
    assert read_paf("r.paf") == [line]
    warpkin.refuses(3, ["--rna"], f"{words} silent.fast5 reads/a.fast5 -o r.paf")
    warpkin(f"{words} reads -o r.h5")
    assert not warpkin("report r.h5 -o r.html").messages("warning")


@pytest.fixture
def reads_of_repeats(genome):
    """Noisy reads of a tandem repeat, a repeat on the other strand, a nearly exact one, a unique
    place, and no place; then some of unique places that are cut short."""
    sequences, levels = genome
    rng = np.random.default_rng(1)
    bases = sequences["007"]
    tandem, inverted, similar = bases[:50], bases[100:150], bases[200:250]
    changed = similar[:25] + similar[25].translate(COMPLEMENT) + similar[26:]
    first = f"{bases[300:640]}{tandem}AC{tandem}{inverted}{similar}{bases[700:1200]}"
    second = f"{bases[1200:1500]}{inverted[::-1].translate(COMPLEMENT)}{changed}"
    Path("g.fa").write_text(f">first\n{first}\n>second\n{second}\n")
    pieces = [tandem, inverted, similar, bases[800:850], sequences["chr2"][:50]]
    pieces += [bases[start : start + 20 + start % 9] for start in range(900, 1500, 100)]
    save("q.h5", [(levels(one) + rng.normal(0, 6, len(one) - 3))[None] for one in pieces])


def qualities_from_two_best(warpkin, options=""):
    rows = warpkin(f"{IN_GENOME} {options} --top 2 --squared -o -").rows
    best, second = column(rows, "distance").reshape(-1, 2).T
    lengths = np.array([47] * 5 + [17 + start % 9 for start in range(900, 1500, 100)])
    return np.minimum(5 * np.sqrt(lengths) * np.log(second / best), 60).astype(int).tolist()


@pytest.mark.usefixtures("reads_of_repeats")
@pytest.mark.parametrize("method", ["", "--steps classic", "--method window --znorm --radius 3"])
def test_quality_is_from_the_two_best_places_whatever_is_reported(warpkin, method):
    expected = qualities_from_two_best(Warpkin("reference"), method)
    assert max(expected[:2]) == 0
    assert expected[4] < 10 < expected[3]
    best = warpkin(f"{IN_GENOME} {method} -o -").rows
    limit = np.median(column(best, "distance"))
    for options in ("", "--top 3 --exclusion 1", "--max-p 0.1", f"--max-distance {limit} --top 1"):
        plain = warpkin(f"{IN_GENOME} {method} {options} -o -").rows
        rows = warpkin(f"{IN_GENOME} {method} {options} --min-mapq 0 -o -").rows
        found = [int(row.pop("mapq")) for row in rows]
        assert rows == plain
        assert found == [expected[int(row["query"])] * (row["rank"] == "1") for row in rows]
        assert max(found) > 0


@pytest.mark.usefixtures("genome")
def test_a_match_without_a_runner_up_has_no_quality(warpkin):
    Path("g.fa").write_text(">short\nGATTACACCGT\n")
    warpkin("search --subject g.fa --query g.fa --model k.model --rna --method window -o r.paf")
    assert qualities(read_paf("r.paf")) == [0]


@pytest.mark.usefixtures("reads_of_repeats")
def test_unmapped_reads_are_counted_and_listed(warpkin):
    expected = qualities_from_two_best(warpkin)
    poor = [str(read) for read, quality in enumerate(expected) if quality < 15]
    words = f"{IN_GENOME} --min-mapq 15 --top 2 --paths"
    summary = warpkin(f"{words} -o r.paf").summary
    mapped = read_paf("r.paf")
    assert [int(summary[name]) for name in ("matches", "mapped", "unmapped")] == [
        *[len(expected) - len(poor)] * 2,
        len(poor),
    ]
    assert int(summary["mapped_confidently"]) == sum(quality >= 20 for quality in expected)
    warpkin(f"{words} --unmapped -o r.paf")
    lines = read_paf("r.paf")
    assert lines[: len(mapped)] == mapped
    assert [line[0] for line in lines[len(mapped) :]] == poor
    assert lines[len(mapped)] == ["0", "47", "0", "0", "*", "*", *"000000"]
    run = warpkin(f"{IN_GENOME} --max-distance 0 --unmapped -o -")
    assert run.summary["unmapped"] == str(len(expected)) == str(len(run.rows))
    assert {(row["rank"], row["subject"], row["strand"]) for row in run.rows} == {("0", "-1", "*")}
    warpkin(f"{words} --unmapped -o r.h5")
    heading, *listed = table(section(draw(warpkin, "r.h5"), "matches"))
    shown = {int(row[0]): int(row[heading.index("mapq")]) for row in listed}
    assert shown == {read: quality for read, quality in enumerate(expected) if quality >= 15}
    assert "estimated_total" in warpkin(f"{words} --unmapped -o r.paf --dry-run").summary
    warpkin.refuses(2, ["above 60"], f"{IN_GENOME} --min-mapq 61 -o -")


@pytest.mark.usefixtures("reads_of_repeats")
@pytest.mark.parametrize("options", ["--top 2 --paths --min-mapq 5", "--max-p 0.1"])
@pytest.mark.sample(cpu=1)
def test_a_mapping_is_the_same_everywhere(warpkin, options):
    words = f"{IN_GENOME} {options} --unmapped -o r.paf"

    def outcome(run):
        assert run.code == 0, run.err
        return read_paf("r.paf"), run.summary["unmapped"], run.summary["mapped_confidently"]

    whole = outcome(warpkin(words))
    assert outcome(warpkin(f"{words} --query-groups 2", ranks=4)) == whole
    other_kind = Warpkin("cpu") if warpkin.backend == "cuda" else Warpkin("cuda", EMULATED)
    assert outcome(other_kind(words)) == whole
    stops = 0
    while (run := warpkin.attempt(f"{words} {CHECKPOINTS}", through=signalled())).code == 75:
        stops += 1
        if stops == 6:
            other = shutil.copytree("saved", "other")
            assert outcome(warpkin(f"{words} --checkpoint {other}", ranks=2)) == whole
    assert stops > 6
    assert outcome(run) == whole


def test_qualities_are_the_same_in_pages(genome):
    sequences, levels = genome
    noise = np.random.default_rng(0).normal(0, 9, (3, 1, 57))
    save("q.h5", noise + [levels(sequences["chr2"][at : at + 60])[None] for at in (0, 4000, 8940)])
    cpu, words = Warpkin("cpu"), f"{IN_GENOME} --top 2 --min-mapq 0 -o -"
    whole, paged = cpu(words), cpu(f"{words} {little_memory('cpu', 60_000)}")
    assert (paged.out, int(paged.summary["tiles"]) > 1) == (whole.out, True)
    assert all(0 < quality < 60 for quality in column(whole.rows, "mapq")[::2])
