"""Reading a report's figures as a person would: by their axes."""

import base64
import re
import struct
import zlib
from xml.etree import ElementTree

import numpy as np


def draw(warpkin, result="result.h5", *more):
    """The page, from a run without warnings. Parsing it as XML allows no stray markup."""
    assert warpkin("report -o page.html", result, *more).messages("warning") == []
    return ElementTree.parse("page.html").getroot()


def section(page, name):
    return page.find(f".//section[@id='{name}']")


def words(element):
    return "".join(element.itertext())


def notes(element):
    return " ".join(words(note) for note in element.findall(".//p[@class='note']"))


def number(text):
    return float(text.replace(",", "").rstrip("%") or 0)


def table(element):
    return [[words(cell) for cell in row] for row in element.iter("tr")]


def styled(element, tag, style):
    return [shape for shape in element.iter(tag) if style in shape.get("class", "").split()]


def attribute(shapes, name):
    return np.array([float(shape.get(name)) for shape in shapes])


def unchanged(values):
    return values


def assert_at(svg, axis, pixels, values, scale=unchanged, within=0.35):
    """Pixels lie where the ticks of the axis put these values."""
    ticks = styled(svg, "text", axis)
    marked = scale(np.array([number(tick.text) for tick in ticks]))
    assert len(ticks) > 1
    line = np.polyfit(marked, attribute(ticks, axis), 1)
    expected = np.polyval(line, scale(np.asarray(values, float)))
    np.testing.assert_allclose(pixels, expected, atol=within, rtol=0)


def points(shape):
    return np.array([pair.split(",") for pair in shape.get("points").split()], float).T


def assert_line(svg, style, x, y):
    (line,) = styled(svg, "polyline", style)
    assert_at(svg, "x", points(line)[0], x)
    assert_at(svg, "y", points(line)[1], y)


def assert_histogram(element, values, style="c0"):
    """Each bar says how many values lie in its range, and is that high and in that place."""
    svg = element.find("div/svg")
    bars, counts, starts = styled(svg, "rect", style), [], []
    for bar in bars:
        low, under, high, count = re.fullmatch(
            r"(\S+)(?: to (under )?(\S+))?: (\S+)", words(bar).strip()
        ).groups()
        below = values < float(high) if under else values <= float(high or low)
        assert number(count) == np.count_nonzero((values >= float(low)) & below)
        counts.append(number(count))
        starts.append(float(low))
    assert sum(counts) == len(values)
    scale = np.log if "log scale" in words(svg) else unchanged
    assert_at(svg, "y", attribute(bars, "y"), counts, scale)
    assert_at(svg, "x", attribute(bars, "x"), starts, within=2.5 * attribute(bars, "width").max())


def shades(svg):
    """The places in the palette of a figure's picture."""
    data = base64.b64decode(svg.find("image").get("href").split(",")[1], validate=True)
    chunks, at = {}, 8
    while at < len(data):
        (size,) = struct.unpack_from(">I", data, at)
        body = data[at + 4 : at + 8 + size]
        assert struct.unpack_from(">I", data, at + 8 + size) == (zlib.crc32(body),)
        chunks[body[:4]], at = body[4:], at + 12 + size
    width, height = struct.unpack_from(">II", chunks[b"IHDR"])
    return np.frombuffer(zlib.decompress(chunks[b"IDAT"]), "u1").reshape(height, width + 1)[:, 1:]
