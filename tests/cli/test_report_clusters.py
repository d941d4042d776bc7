"""Reports of clusterings: the centres over their members, the sizes and the inertia."""

import os
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from test_report import columns

from harness import save, walks
from report_page import (
    assert_at,
    assert_histogram,
    assert_line,
    draw,
    notes,
    points,
    section,
    styled,
    table,
    words,
)


def lines_of(attribute):
    with h5py.File("result.h5") as file:
        return [np.array(line.split(","), float) for line in file.attrs[attribute].splitlines()[1:]]


def znorm(series):
    return (series - series.mean(-1, keepdims=True)) / series.std(-1, keepdims=True)


@pytest.mark.parametrize(
    ("channels", "options"), [(1, "--znorm"), (4, ""), (2, "--method kmedoids --znorm")]
)
def test_each_centre_is_drawn_over_its_members(warpkin, channels, options):
    series = [walks(i, channels, 10 + i % 4) for i in range(50)]
    warpkin(f"cluster {save('a.h5', series)} -k 3 {options} -o result.h5")
    page = draw(warpkin)
    cluster, distance = columns("cluster", "distance")
    centers = {(line[0], line[1]): line[2:] for line in lines_of("cluster_centers")}
    figures = section(page, "centers").findall(".//figure")
    assert len(figures) == 3
    for index, figure in enumerate(figures):
        members = np.flatnonzero(cluster == index)
        count = min(len(members), 12)
        chosen = members[(2 * np.arange(count) + 1) * len(members) // (2 * count)]
        assert words(figure.find("h3")) == f"Cluster {index}: {len(members)} series"
        plots = figure.findall(".//svg")
        assert len(plots) == min(channels, 3)
        for channel, svg in enumerate(plots):
            center = centers[index, channel]
            assert_line(svg, "center", np.arange(len(center)), center)
            for member, line in zip(chosen, styled(svg, "polyline", "member"), strict=True):
                values = series[member][channel]
                assert_at(svg, "y", points(line)[1], znorm(values) if options else values)
    assert ("first 3 of 4 channels" in notes(page)) == (channels == 4)
    sizes = [[str(i), str(size), ""] for i, size in enumerate(np.bincount(cluster))]
    assert table(section(page, "sizes"))[1:] == sizes
    assert_line(section(page, "inertia"), "c0", *np.transpose(lines_of("cluster_inertia")))
    assert_histogram(section(page, "distances"), distance)


def test_of_many_clusters_the_first_are_drawn(warpkin):
    warpkin("cluster -k 70 --iterations 2 -o result.h5", save("a.h5", walks(0, 300, 1, 6)))
    page = draw(warpkin)
    assert len(section(page, "centers").findall(".//figure")) == 36
    assert "first 36 of 70 clusters" in notes(page)
    assert_histogram(section(page, "sizes"), np.bincount(*columns("cluster"), minlength=70))


def test_without_the_set_the_centres_are_drawn_alone(warpkin):
    warpkin("cluster -k 2 -o result.h5", save("a.h5", walks(0, 8, 1, 6)))
    os.rename("a.h5", "moved.h5")
    save("a.h5", walks(1, 8, 1, 6))
    (warning,) = warpkin("report result.h5 -o page.html").messages("warning")
    assert all(part in warning for part in ("without their members", "checksum", "--subject"))
    alone = ElementTree.parse("page.html").getroot()
    assert [len(styled(alone, "polyline", style)) for style in ("center", "member")] == [2, 0]
    found = draw(warpkin, "result.h5", "--subject", "moved.h5")
    assert len(styled(found, "polyline", "member")) == 8
    warpkin.refuses(2, ["--query"], "report result.h5 -o page.html --query moved.h5")


@pytest.mark.parametrize(
    ("attribute", "lines"),
    [
        ("cluster_sizes", "0,8\n"),
        ("cluster_sizes", "0,4\n1,5\n"),
        ("cluster_inertia", "0,far\n"),
        ("cluster_centers", ""),
        ("cluster_centers", "0,0,1,,2\n"),
        ("cluster_centers", "0,1,1,2\n"),
        ("cluster_centers", "2,0,1,2\n"),
    ],
)
def test_a_damaged_clustering_is_refused(warpkin, attribute, lines):
    warpkin("cluster -k 2 -o result.h5", save("a.h5", walks(0, 8, 1, 6)))
    with h5py.File("result.h5", "r+") as file:
        file.attrs[attribute] = f"header\n{lines}"
    warpkin.refuses(3, ["result.h5", "write it again"], "report result.h5 -o page.html")
