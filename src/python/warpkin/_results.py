"""What calls return. Arrays of numbers are the library's memory, freed with the last of them."""

import re
from collections.abc import Callable, Iterator
from ctypes import c_char_p
from dataclasses import dataclass, field
from itertools import count, takewhile
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._library import TEXT, TYPES, Array, Handle, decode, library

Summary: TypeAlias = dict[str, Any]
SeriesSet: TypeAlias = NDArray[Any] | list[NDArray[Any]]

DTYPE_OF = {code: np.dtype(name) for name, code in TYPES.items()}
INTEGER = re.compile(r"-?[0-9]+")
NUMBER = re.compile(r"-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


class Result(dict[str, NDArray[Any]]):
    """A command's arrays by name: a table's columns, or a stored matrix as "distances".

    `pandas.DataFrame(result)` takes a table.
    `attributes` has the texts that an HDF5 result would have.
    """

    def __init__(self, columns: dict[str, NDArray[Any]], attributes: dict[str, str]) -> None:
        super().__init__(columns)
        self.attributes = attributes

    @property
    def summary(self) -> Summary:
        """The command's summary, with numbers as int or float, rounded as it prints them."""
        lines = (line.partition(": ") for line in self.attributes.get("summary", "").split("\n"))
        return {name: parsed(value) for name, _, value in lines if name}


@dataclass(eq=False)
class Dataset:
    """A set of series. It unpacks as `X, y`; what it lacks is None."""

    X: SeriesSet
    y: NDArray[Any] | None
    groups: NDArray[Any] | None
    channel_names: list[str] | None
    summary: Summary = field(repr=False)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.X, self.y))


def parsed(text: str) -> int | float | str:
    if INTEGER.fullmatch(text):
        return int(text)
    return float(text) if NUMBER.fullmatch(text) or text in ("nan", "inf", "-inf") else text


class Memory:
    """The base of an array in a result, which keeps that result alive."""

    def __init__(self, result: Handle, address: int, dtype: np.dtype[Any], shape: list[int]):
        self.result = result
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "typestr": dtype.str,
            "shape": tuple(shape),
        }


def array_of(result: Handle, array: Array) -> NDArray[Any]:
    shape = array.shape[: array.axes]
    if array.type == TEXT:
        texts = (c_char_p * shape[0]).from_address(array.values)[:] if shape[0] else []
        # As objects, since one long path would pad every row of a fixed-width column.
        return np.array([decode(text) for text in texts], object)
    if not all(shape):
        return np.empty(shape, DTYPE_OF[array.type])
    return np.asarray(Memory(result, array.values, DTYPE_OF[array.type], shape))


def result_of(result: Handle) -> Result:
    def names(name_at: Callable[[object, int], bytes]) -> Iterator[bytes]:
        return takewhile(bool, (name_at(result.pointer, index) for index in count()))

    columns = {
        decode(name): array_of(result, library.warpkin_result_array(result.pointer, name)[0])
        for name in names(library.warpkin_result_array_name)
    }
    attributes = {
        decode(name): decode(library.warpkin_result_text(result.pointer, name))
        for name in names(library.warpkin_result_text_name)
    }
    return Result(columns, attributes)


def series_in(result: Result) -> SeriesSet:
    series, lengths = result["series"], result["lengths"]
    if series.ndim == 3:
        return series
    channels = series.size // lengths.sum()
    return [one.reshape(channels, -1) for one in np.split(series, channels * lengths.cumsum()[:-1])]


def labels_in(result: Result, name: str) -> NDArray[Any] | None:
    """Integers if all are, or else floats if all are numbers, or else texts."""
    labels = result.get(name)
    if labels is None or labels.dtype != object:
        return labels
    distinct = set(labels)
    if all(map(INTEGER.fullmatch, distinct)):
        fits = all(-(2**63) <= int(label) < 2**63 for label in distinct)
        return labels.astype(np.int64 if fits else np.str_)
    return labels.astype(np.float64 if all(map(NUMBER.fullmatch, distinct)) else np.str_)


def dataset_of(result: Result) -> Dataset:
    names = result["channel_names"].tolist() if "channel_names" in result else None
    labels, groups = labels_in(result, "labels"), labels_in(result, "groups")
    return Dataset(series_in(result), labels, groups, names, result.summary)
