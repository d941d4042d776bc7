"""The decoy check: its rules, what it removes and keeps, and that nothing else changes it."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from test_checkpoints_search import latest_place, stop_until_done

import check_definition
from harness import ROOT, Warpkin, column, little_memory, save
from planting import Planted, plant
from report_page import draw, notes, section
from stopping import stop

EXCERPTS, LISTING = 4, 3  # passes
FIGURES = ["excerpts", "candidates", "candidates_removed", "queries_exempted"]


def figures_of(run):
    return {name: int(run.summary[name]) for name in FIGURES}


def speech(samples, like, copied=0, unlike=0, seed=0):
    """Thirty noisy words in a random order. `like` queries are pieces of more such speech, so they
    recur as any piece does. The first `copied` of them, and `unlike` loud ones, have two copies."""
    rng = np.random.default_rng(seed)
    words = rng.standard_normal((30, 40))

    def spoken(size):
        signal = words[rng.integers(len(words), size=size // 40 + 2)].ravel()
        return signal[rng.integers(40) :][:size] + rng.normal(0, 0.3, size)

    queries = [spoken(length) for length in np.resize([16, 20], like)]
    planted = Planted(spoken(samples), queries + list(rng.normal(0, 2, (unlike, 16))), [])
    slots = rng.permutation(samples // 100)
    for query, slot in zip([*range(copied), *range(like, like + unlike)] * 2, slots, strict=False):
        copy = planted.queries[query]
        planted.subject[100 * slot :][: len(copy)] = copy + rng.normal(0, 0.1, len(copy))
        planted.copies.append((query, 100 * slot, 100 * slot + len(copy)))
    return planted


@pytest.mark.parametrize(("seed", "mode"), [(1, "auto"), (2, "auto"), (0, "on"), (1, "on")])
@pytest.mark.sample(cpu=1)
def test_the_check_follows_its_definition(warpkin, seed, mode):
    planted = speech(4000, 7, 2, 3, seed)
    subject = planted.subject.astype("f4").astype(float)
    passing, figures = check_definition.check(subject, planted.queries, 0.2, mode == "auto")
    assert 0 < figures["candidates_removed"] < figures["candidates"]
    assert (figures["queries_exempted"] > 0) == (mode == "auto")

    words = "search --fdr 0.2 --precision f64 --decoys reversed --query-norm none -o -"
    run = warpkin(f"{words} --decoy-check {mode}", *planted.save())
    assert (run.summary["decoy_check"], figures_of(run)) == (mode, figures)
    unchecked = warpkin(f"{words} --decoy-check off", *planted.save())
    assert "candidates" not in unchecked.summary
    assert run.rows == [
        row for row in unchecked.rows if (int(row["query"]), int(row["end"])) in passing
    ]


@pytest.mark.usefixtures("shared")
@pytest.mark.sample(cpu=1)
def test_excerpts_that_are_unlike_all_queries_hide_no_match(warpkin):
    """Heartbeats match each other far better than these queries match by chance. If every excerpt
    were a control, no candidate would be left."""
    planted = plant("ecg", 3, 2400, [12] * 40, range(20), noise=(0.05, 0.2))
    planted.subject = planted.subject.astype("f4").astype(float)
    passing, figures = check_definition.check(planted.subject, planted.queries, 0.2, exempts=False)

    options = "--precision f64 --decoys reversed --query-norm none --subject-norm none"
    search = f"search --fdr 0.2 --decoy-check on {options} -o -"
    run = warpkin(search, *planted.save())
    assert warpkin(f"{search} --query-groups 2", *planted.save(), ranks=4).out == run.out
    assert figures_of(run) == figures
    assert {(int(row["query"]), int(row["end"])) for row in run.rows} <= passing
    assert planted.shares(run.rows)[1] > 0.5


def test_the_controls_suffice_to_call_one_query_of_forty(warpkin):
    """It needs all of its 800 excerpts for a p of 0.05 / 40."""
    planted = plant("white", 1, 16_000, [20] * 40, [0] * 40, noise=(0.01, 0.02))
    run = warpkin("search --fdr 0.05 --method window --znorm --radius 1 -o -", *planted.save())
    assert planted.shares(run.rows)[1] > 0.5


def test_the_report_says_what_the_check_removed(warpkin):
    words = "search --fdr 0.2 --decoys reversed --query-norm none -o result.h5"
    files = speech(4000, 7, 2, 3, 1).save()
    figures = figures_of(warpkin(words, *files))
    said = f"removed {figures['candidates_removed']} of {figures['candidates']} candidates"
    assert said in notes(section(draw(warpkin), "scores"))
    warpkin(f"{words} --decoy-check off", *files)
    assert notes(section(draw(warpkin), "scores")) == ""


@pytest.mark.parametrize(
    "options",
    [
        "--fdr 0.05",
        "--max-p 0.001",
        "--fdr 0.05 --method window --radius 2",
        "--fdr 0.05 --method seeded --seed-share 0.5",
    ],
)
@pytest.mark.sample(cpu=2)
def test_what_recurs_throughout_the_subject_is_no_discovery(warpkin, options):
    words = f"search --surrogates 4 --query-norm none -o - {options}"
    files = speech(8000, 20).save()
    run, unchecked = warpkin(words, *files), warpkin(f"{words} --decoy-check off", *files)
    assert len(unchecked.rows) >= 10
    assert len(run.rows) <= len(unchecked.rows) / 4
    assert any("decoy check removed" in warning for warning in run.messages("warning"))


@pytest.mark.parametrize(
    "options",
    [
        "--paths --query-norm none",
        "--method window --znorm --radius 2",
        "--method seeded --query-norm none",
    ],
)
@pytest.mark.sample(cpu=1)
def test_one_verdict_everywhere(warpkin, options):
    planted = speech(12_000, 9, 3, 3)
    records = np.split(planted.subject, [5, 9001, 9020])
    files = [*planted.save(), "--decoys", "reversed"]
    save("subject.h5", [record[None] for record in records])
    words = f"search --fdr 0.2 -o - {options}"
    alone = warpkin(words, *files)
    assert 0 < figures_of(alone)["candidates_removed"] < figures_of(alone)["candidates"]
    paged = Warpkin("cpu")(f"{words} {little_memory('cpu', 40_000)}", *files)
    assert int(paged.summary["tiles"]) > 1
    for run in (paged, warpkin(f"{words} --query-groups 2", *files, ranks=4)):
        assert (run.out, figures_of(run)) == (alone.out, figures_of(alone))


@pytest.mark.sample(cpu=0)
def test_the_check_resumes_on_other_ranks(warpkin):
    speech(20_000, 4, 2, 1).save()
    words = "search --subject subject.h5 --query queries.h5 --fdr 0.2 --decoys reversed"
    whole = warpkin(f"{words} -o -")
    assert figures_of(whole)["candidates_removed"] > 0
    stops = {}
    for number, (place, _) in enumerate(stop_until_done(words)):
        stops.setdefault(place, []).append(shutil.copytree("saved", f"stop{number}"))
    assert Path("r.csv").read_bytes().decode() == whole.out
    middle = stops[EXCERPTS][len(stops[EXCERPTS]) // 2]
    for folder, ranks in [(stops[1][-1], None), (stops[EXCERPTS][0], 3), (middle, 2)]:
        run = warpkin(f"{words} -o - --checkpoint", folder, ranks=ranks)
        assert (run.out, figures_of(run)) == (whole.out, figures_of(whole))


@pytest.mark.parametrize(("job", "place"), [("excerpts", EXCERPTS), ("listing", LISTING)])
def test_a_checkpoint_of_version_2_resumes(warpkin, job, place):
    """The archive holds a search that was stopped in the check, and one stopped after it."""
    shutil.unpack_archive(ROOT / "tests" / "formats" / "checkpoints-v2.zip")
    os.chdir(job)
    assert latest_place()[0] == place
    words = f"{Path('command').read_text()} -o -"
    whole, run = warpkin(words), warpkin(f"{words} --checkpoint saved", ranks=2)
    assert figures_of(whole)["excerpts"] > 0
    assert (run.summary["resumed"], run.out, figures_of(run)) == (
        "yes",
        whole.out,
        figures_of(whole),
    )


def test_a_checkpoint_belongs_to_one_kind_of_check(warpkin):
    speech(4000, 7, 2, 3).save()
    words = "search --subject subject.h5 --query queries.h5 --fdr 0.2 -o r.csv"
    stop(warpkin, words)
    warpkin.refuses(3, ["--decoy-check off"], f"{words} --checkpoint saved --decoy-check off")
    assert (
        warpkin(f"{words} --checkpoint saved --decoy-check auto").summary["decoy_check"] == "auto"
    )


def test_one_query_with_all_the_copies_gets_enough_excerpts(warpkin):
    for queries, excerpts, is_called in [(40, 20, True), (400, 10, False)]:
        planted = plant("white", 0, 12_000, [16] * queries, [0] * 30, noise=(0.02, 0.05))
        run = warpkin("search --fdr 0.05 --query-norm none -o -", *planted.save())
        assert figures_of(run)["excerpts"] == excerpts * queries
        assert (planted.score(run.rows)[2] > 0.6) == is_called
    assert "--surrogates 40" in run.messages("warning")[0]


@pytest.mark.parametrize("norm", ["each", "percentile"])
def test_excerpts_are_scaled_as_the_queries_are(warpkin, norm):
    """Otherwise these queries would seem unlike their own background."""
    planted = plant("channels", 0, 8000, [24] * 8, [*range(8)] * 2, noise=(0.05, 0.1))
    words = f"search --fdr 0.2 --decoys reversed --weights 9,4,1 --query-norm {norm} -o -"
    figures = figures_of(warpkin(words, *planted.save()))
    assert (figures["excerpts"], figures["queries_exempted"]) == (32, 0)


def test_a_gap_in_the_recording_does_not_hide_a_lone_query(warpkin):
    planted = plant("white", 0, 9000, [32], [0] * 3, noise=(0.2, 0.3))
    planted.subject = np.concatenate([planted.subject, np.zeros(1200)])
    run = warpkin("search --fdr 0.05 --decoy-check on --query-norm none -o -", *planted.save())
    assert planted.score(run.rows)[2] == 1


def test_without_candidates_no_excerpt_is_searched(warpkin):
    files = plant("white", 0, 9000, [32] * 40, []).save()
    run = warpkin("search --fdr 0.05 -o -", *files)
    assert set(figures_of(run).values()) == {0}
    assert int(run.summary["cells"]) == 2 * 40 * 32 * 9000


def test_a_strict_level_gets_the_decoys_that_it_needs(warpkin):
    for queries, wanted in [(1, ("surrogate", "200")), (50, ("surrogate", "4"))]:
        planted = plant(
            "white", 0, 9000, [24] * queries, [*range(-(-queries // 2))] * 2, (0.02, 0.05)
        )
        run = warpkin("search --fdr 0.01 -o -", *planted.save())
        assert (run.summary["decoys"], run.summary["decoys_per_query"]) == wanted
        assert planted.score(run.rows)[2] > 0.8
        assert not warpkin("search --fdr 0.01 --decoy-check off -o -", *planted.save()).rows


def test_a_query_longer_than_every_record_has_excerpts(warpkin):
    rng = np.random.default_rng(0)
    records = rng.standard_normal((100, 1, 20))
    query = np.repeat(records[7, 0], [1, 2] * 10)
    files = ["--subject", save("s.h5", records), "--query", save("q.h5", query)]
    run = warpkin("search --fdr 0.05 --query-norm none -o -", *files, ranks=2)
    assert (figures_of(run)["excerpts"], list(column(run.rows, "subject"))) == (40, [7])
