"""An HDF5 result holds every warning of its run, and the report shows them."""

import h5py
import pytest
from test_memory_limit import CPU, least_mebibytes, points

from harness import SANITIZED, save, walks
from report_page import draw, section, words
from stopping import CHECKPOINTS, stop


def recorded():
    with h5py.File("result.h5") as file:
        return file.attrs["warnings"].splitlines()


def shown(warpkin):
    return [words(item) for item in section(draw(warpkin), "warnings").iter("li")]


@pytest.mark.parametrize(
    ("command", "ranks"),
    [
        ("classify --train {0} --test {0}", 2),
        ("knn --train {}", None),
        ("matrix {}", 2),
        ("join {} --eps 1", None),
        ("profile {} --length 2 --motifs 99", None),
        ("search --subject {0} --query {0} --method seeded", None),
        ("info {}", None),
    ],
)
def test_the_result_holds_what_was_printed(warpkin, command, ranks):
    name = save("<b>.h5", walks(1, 6, 9, 8), [b"Walk", b"walk"] * 3)  # more channels than samples
    run = warpkin(f"{command.format(name)} --header no -o result.h5", ranks=ranks)
    printed = [*dict.fromkeys(run.messages("warning"))]
    assert any(line.startswith("<b>.h5: ") for line in printed)
    assert any(line.startswith("--header has no effect") for line in printed)
    assert recorded() == printed
    assert command.startswith("info") or shown(warpkin) == printed


def test_a_run_without_warnings_records_that(warpkin):
    warpkin("matrix -o result.h5", save("a.h5", walks(1, 6, 1, 8)))
    assert recorded() == []
    assert section(draw(warpkin), "warnings") is None


@pytest.mark.parametrize("command", ["knn --train {0} --test {0}", "matrix {}"])
def test_warnings_outlast_a_stop(warpkin, command):
    """Each run knows the input by another name, and so has a warning of its own. A GPU would
    finish in one batch, so the runs that stop are on the CPU."""
    command += " --header no -o result.h5"
    printed = []
    for name in ("a.h5", "b.h5", "c.h5"):
        line = command.format(save(name, walks(1, 54, 9, 8)))
        run = warpkin(f"{line} {CHECKPOINTS}") if name == "c.h5" else stop(CPU, line)
        printed += run.messages("warning")
    assert (run.summary["resumed"], len(set(printed))) == ("yes", 4)
    assert sorted(recorded()) == sorted(set(printed))


@pytest.mark.skipif(SANITIZED, reason="the sanitizers' own memory would be measured")
@pytest.mark.usefixtures("warpkin", "without_gpu")
def test_the_warning_of_a_rank_s_peak_memory_is_recorded():
    save("a.h5", points(0, 1_500_000))
    command = f"join {save('one.h5', points(1, 1))} a.h5 --index none --eps 2 -o result.h5"
    CPU(f"{command} --memory {least_mebibytes(command)}M")
    (warning,) = recorded()
    assert "more than its limit" in warning
