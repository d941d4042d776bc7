"""A rank's peak stays within --memory and within a dry run's figure, for seeded random jobs.

Each kind of job strains some buffers: without a limit, it takes more than the limits drawn here.
"""

import random
import re

import numpy as np
import pytest

from harness import SANITIZED, Warpkin, save, walks
from stopping import table_in

pytestmark = [
    pytest.mark.skipif(SANITIZED, reason="the sanitizers' own memory would be measured"),
    pytest.mark.usefixtures("warpkin", "without_gpu"),
]
CPU = Warpkin("cpu")


def noise(*shape):
    """Bytes, which are quick to write and are four or eight times as large in memory."""
    return np.resize(np.random.default_rng(0).integers(-99, 99, 999_983, "i1"), shape)


def points(seed, count):
    return np.random.default_rng(seed).random((count, 2), "f4")


def many_queries(draw):
    save("a.h5", noise(16, 256), np.arange(16) % 3)
    save("b.h5", noise(70_000, 256), np.arange(70_000) % 3)
    metric = draw("--metric ed", "--radius 1 --prune bounds", "--metric ed --precision f64")
    return f"{draw('knn', 'classify')} --train a.h5 --test b.h5 {metric}"


def a_large_shard(draw):
    save("a.h5", noise(40_000, 2, 256), **draw({}, {"compression": "lzf", "chunks": (50, 2, 256)}))
    save("b.h5", noise(3, 2, 256))
    options = draw("--metric ed --znorm", "--radius 2 --paths", "--metric ed-i --precision f64")
    return f"knn --train a.h5 --test b.h5 -k 3 {options}"


def gzip_chunks_that_span_many_series(draw):
    """h5py chooses such chunks by default."""
    save("a.h5", noise(30_000, 512).astype("f8"), compression=1, chunks=(15_000, 8))
    save("b.h5", noise(3, 512))
    return f"knn --train a.h5 --test b.h5 --metric ed {draw('', '--znorm')}"


def many_files(draw):
    names = [save(f"{i}.h5", noise(2, 16)) for i in range(draw(300, 600))]
    return f"knn --train {' '.join(names)} --combine series --metric ed"


def a_text_table(draw):
    row = ",".join(map(str, noise(200)))
    with open("a.csv", "w") as file:
        file.writelines(f"{i % 3},{i},{row}\n" for i in range(40_000))
    save("b.h5", noise(3, 201))
    return f"knn --train a.csv --test b.h5 --metric ed --precision {draw('f32', 'f64')}"


def long_lists(draw):
    count, k = draw((1200, 1000), (6000, 150))
    save("a.h5", points(0, count), np.arange(count) % 3)
    return f"classify --train a.h5 {draw('--folds 10', '--test a.h5')} --metric ed -k {k}"


def every_radius(draw):
    save("a.h5", walks(0, 1300, 6), np.arange(1300) % 3)
    return f"classify --train a.h5 --folds 3 --radius auto -k {draw(1, 40)}"


def a_grid_of_settings(draw):
    save("a.h5", walks(0, 500, 4), np.arange(500) % 3)
    split = draw("--folds 3 --permutations 5", "--folds 2 --nested")
    return f"classify --train a.h5 {split} --metric adtw:auto -k auto"


def long_paths(draw):
    length, radius = draw((300_000, 5), (100_000, 200))
    save("a.h5", walks(0, 2, length))
    return f"knn --train a.h5 --paths --radius {radius}"


def many_classes(draw):
    count = 700_000
    save("a.h5", points(0, count), np.char.add(b"c", np.arange(count).astype("S6")))
    save("b.h5", points(1, 3), np.array([b"c1"] * 3))
    sets = draw("--train a.h5 --test b.h5", "--train b.h5 --test a.h5")
    return f"classify {sets} --metric ed -k {draw('1', '1,2,3')}"


def a_matrix(draw):
    save("a.h5", points(0, 2200))
    return f"matrix a.h5 {draw('', 'a.h5')} --metric ed"


def many_tiles_of_a_subject(draw):
    save("a.h5", noise(1, 400_000))
    save("b.h5", 30 * walks(1, 50, 4))
    wanted = draw("--top 1", "--top 20", "--max-p 0.0001 --decoys reversed", "--max-distance 0.02")
    return f"search --subject a.h5 --query b.h5 {wanted}"


def a_long_subject(draw):
    save("a.h5", noise(1, 15_000_000))
    save("b.h5", 30 * walks(1, 1, 16))
    method = draw("", "--method window --metric ed", "--method seeded --seeds coarse")
    return f"search --subject a.h5 --query b.h5 --top 3 --paths {method}"


def dense_matches(draw):
    save("a.h5", noise(1, 2_000_000))
    save("b.h5", 30 * walks(1, 2, 32))
    return f"search --subject a.h5 --query b.h5 --max-distance 1e9 {draw('', '--top 30000')}"


def overlapping_matches(draw):
    save("a.h5", noise(1, 60_000))
    save("b.h5", 30 * walks(1, 12, 16))
    wanted = draw("--max-distance 1e9 --exclusion 1", "--top 3 --exclusion 20000")
    return f"search --subject a.h5 --query b.h5 --method window --metric ed {wanted}"


def many_windows(draw):
    save("a.h5", noise(1, 11_500))
    return f"profile a.h5 --length 10000 --exclusion 9 --metric ed {draw('', '--discords 3')}"


def dense_pairs(draw):
    save("a.h5", points(0, 1500))
    return f"join a.h5 a.h5 --eps 2 {draw('--index none', '--index grid', '--index none --count')}"


def many_points(draw):
    save("a.h5", points(0, 600_000))
    return f"join a.h5 --eps 0.0003 {draw('', '--count', '--precision f64')}"


def many_features(draw):
    count, length, classifier = draw((3000, 9, "minirocket"), (1500, 20_000, "softmax"))
    save("a.h5", noise(count, length), np.arange(count) % 3)
    save("b.h5", noise(500, length))
    return f"classify --train a.h5 --test b.h5 --classifier {classifier} --iterations 1"


def many_members(draw):
    save("a.h5", points(0, 600_000))
    method = draw("--iterations 1", "--method kmedoids --sample 2000 --iterations 1")
    return f"cluster a.h5 -k 8 --metric ed {method}"


def long_alignments(draw):
    save("a.h5", walks(0, 40, 2500), np.arange(40) % 2)
    return f"average a.h5 --iterations 0 {draw('', '--by-label')}"


KINDS = [
    many_queries,
    a_large_shard,
    gzip_chunks_that_span_many_series,
    many_files,
    a_text_table,
    long_lists,
    every_radius,
    a_grid_of_settings,
    long_paths,
    many_classes,
    a_matrix,
    many_tiles_of_a_subject,
    a_long_subject,
    dense_matches,
    overlapping_matches,
    dense_pairs,
    many_points,
    many_windows,
    many_features,
    many_members,
    long_alignments,
]


def least_mebibytes(words, ranks=None):
    (message,) = CPU.attempt(f"{words} --memory 1M", ranks=ranks).messages("error")
    return int(re.search(r"give each rank (\d+)M", message)[1])


def check_a_random_job(kind, seed):
    """Returns its command line without a limit. Its table is in r.h5."""
    generator = random.Random(f"{kind.__name__} {seed}")

    def draw(*choices):
        return generator.choice(choices)

    words = f"{kind(draw)} --threads {draw(1, 2, 8)} -o r.h5"
    words += draw("", "", " --checkpoint saved")
    ranks = draw(None, None, None, 2)
    limit = int(least_mebibytes(words, ranks) * draw(1.1, 1.1, 1.3, 1.7))
    limited = f"{words} --memory {limit}M"
    planned = int(CPU(f"{limited} --dry-run --ranks {ranks or 1}").summary["memory_mb"])
    peak = int(CPU(limited, ranks=ranks).summary["peak_memory_mb"])
    assert peak <= min(planned, limit * 2**20 / 1e6), limited
    return words


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.sample(cpu=6)
def test_the_peak_is_within_the_limit_and_the_dry_run_s_figure(kind):
    check_a_random_job(kind, 0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 3))
@pytest.mark.parametrize("kind", KINDS)
def test_a_small_work_space_changes_no_table(kind, seed):
    words = check_a_random_job(kind, seed)
    table = table_in("r.h5")
    planned = int(CPU(f"{words} --dry-run").summary["memory_mb"])
    assert int(CPU(words).summary["peak_memory_mb"]) <= planned
    assert table_in("r.h5") == table


def test_a_point_with_more_pairs_than_fit_gets_a_warning():
    save("a.h5", points(0, 1_500_000))
    words = f"join {save('one.h5', points(1, 1))} a.h5 --index none --eps 2 -o r.h5"
    (warning,) = CPU(f"{words} --memory {least_mebibytes(words)}M").messages("warning")
    assert "more than its limit" in warning
