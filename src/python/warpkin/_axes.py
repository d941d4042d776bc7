"""The option `axes` for arrays, which only reorders a view's shape and strides."""

from collections.abc import Iterable
from typing import TypeAlias

from ._arrays import View

Axes: TypeAlias = str | Iterable[str] | None

ORDER = ("series", "channel", "time")
SYNONYMS = {"channels": "channel", "length": "time"}


def roles_in(axes: Axes) -> list[str]:
    if axes is None:
        return []
    words = axes.split(",") if isinstance(axes, str) else axes
    names = [str(word).strip().lower() for word in words] if isinstance(words, Iterable) else []
    roles = [SYNONYMS.get(name, name) for name in names]
    if not roles or len({*roles} & {*ORDER}) < len(roles):
        raise ValueError(
            f"axes is {axes!r}; expected series, channel or time for each axis, and for an array "
            'each at most once, such as "series,time,channel"'
        )
    return roles


def arranged(name: str, view: View, axes: Axes, is_one_series: bool) -> View:
    """As (series, channel, time). The view of one series has a first axis that its array lacks."""
    if axes is None:
        return view
    roles = roles_in(axes)
    if is_one_series and roles[0] != "series":
        roles.insert(0, "series")
    shape = view.shape[is_one_series:]
    if len(roles) != len(view.shape) or roles.count("series") > 1:
        # One option serves both inputs. A vector needs none, so it was meant for the other.
        if len(view.shape) == 1:
            return view
        raise ValueError(f"{name} has shape {shape}, but axes is {axes!r}; name each of its axes")
    sizes = dict(zip(roles, view.shape, strict=True))
    strides = dict(zip(roles, view.strides, strict=True))
    # An axis that it lacks is never stepped along. Its stride only keeps them from all being zero.
    return view._replace(
        shape=tuple(sizes.get(role, 1) for role in ORDER),
        strides=tuple(strides.get(role, 1) for role in ORDER),
    )
