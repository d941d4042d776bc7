"""One call of the library: its options, ranks, warnings, progress and Ctrl-C."""

import sys
import time
import warnings
from collections.abc import Generator, Iterable, Mapping
from ctypes import byref, c_void_p, sizeof
from datetime import timedelta
from types import FrameType, GeneratorType
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ._library import Callbacks, Progress, ShouldStop, Warn, check, encode, library, text_list
from ._ranks import Comm, Together, this_call

if TYPE_CHECKING:
    from mpi4py import MPI

Options: TypeAlias = Mapping[str, Any]

# The options whose value is a word for False or True, and those whose parts a colon joins.
ANSWERS = {"header": ("no", "yes"), "events": ("no", "yes"), "decoy_check": ("off", "on")}
BOOLEANS = (bool, np.bool_)
RANGES = ("epoch_window", "windows")
# This warning is dropped, since `fit(X, y).predict(X)` is no mistake.
USUAL_IN_PYTHON = "the test set is the training set"
BAR_WIDTH, SECONDS_BEFORE_BAR, SECONDS_BETWEEN_BARS = 30, 1, 0.2


class WarpkinWarning(UserWarning):
    """What the command line would print as a warning."""


def words_of(options: Options) -> list[bytes]:
    words = []
    for name, value in options.items():
        if name == "quiet":
            continue
        if value is None:
            words.append(f"{name}=")  # so that the library checks the name
        elif isinstance(value, BOOLEANS):
            words.append(f"{name}={ANSWERS.get(name, ('false', 'true'))[bool(value)]}")
        elif isinstance(value, (str, int, float)) or not isinstance(value, Iterable):
            words.append(f"{name}={value}")
        else:
            parts = ("none" if part is None else str(part) for part in value)
            words.append(f"{name}={(':' if name in RANGES else ',').join(parts)}")
        if value is not None and words[-1] == f"{name}=":
            raise ValueError(f"{name} is empty; give a value, or None to leave it out")
    return [*map(encode, words)]


def warn(message: str) -> None:
    """Attributes the warning to the innermost line outside this package."""
    if message.startswith(USUAL_IN_PYTHON):
        return
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, WarpkinWarning, stacklevel=level)


def is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Listener:
    """Receives the callbacks of one call at a time.

    Python raises KeyboardInterrupt at the first instruction that it runs after Ctrl-C. In a
    function, that would come before any `try`, and ctypes would print the exception and drop it.
    So the callbacks resume a generator, which is already inside its `try`.
    """

    def __init__(self) -> None:
        self.is_quiet = False
        self.started = self.drawn = time.monotonic()
        self.bar = ""
        self.interruption: BaseException | None = None
        events = self.events()
        next(events)
        # The generator is the callbacks' state, and so the first argument of each.
        functions = Warn(GeneratorType.send), Progress(GeneratorType.send), ShouldStop(next)
        self.callbacks = byref(Callbacks(sizeof(Callbacks), events, *functions))
        self.context = c_void_p()  # for one rank; a listener lasts as long as the process
        check(library.warpkin_context_create(self.callbacks, byref(self.context)))

    def events(self) -> Generator[bool, bytes | float | None, None]:
        """Is sent a warning, the share that is done, or nothing; yields whether to stop."""
        while True:
            try:
                while True:
                    event = yield self.interruption is not None
                    self.interruption = self.interruption or this_call.take_held()
                    if isinstance(event, bytes):
                        self.erase_bar()
                        warn(event.decode(errors="replace"))
                    elif event is not None and not self.is_quiet:
                        self.draw_bar(event)
            except GeneratorExit:
                return
            except BaseException as error:
                self.interruption = self.interruption or error

    def draw_bar(self, done: float) -> None:
        now = time.monotonic()
        spent = now - self.started
        if spent < SECONDS_BEFORE_BAR or now - self.drawn < SECONDS_BETWEEN_BARS:
            return
        if is_watched():
            left = timedelta(seconds=round(min(spent / done - spent, 1e9))) if done else "-:--:--"
            bar = f"[{'#' * int(done * BAR_WIDTH):.<{BAR_WIDTH}}] {done:4.0%}, {left} left"
            self.bar, self.drawn = bar.ljust(len(self.bar)), now
            print(f"\r{self.bar}", end="", file=sys.stderr, flush=True)

    def erase_bar(self) -> None:
        if self.bar:
            print(f"\r{' ' * len(self.bar)}\r", end="", file=sys.stderr, flush=True)
            self.bar = ""


# Listeners between calls. Making one would add a tenth to the time of a small distance.
idle: list[Listener] = []


def in_context(function: Any, comm: Comm, *arguments: object, is_quiet: bool = False) -> None:
    """Calls a function whose first parameter is a context, and raises what went wrong."""
    try:
        listener = idle.pop()
    except IndexError:
        listener = Listener()
    listener.is_quiet, listener.started = is_quiet, time.monotonic()
    try:
        if comm is None:
            status = function(listener.context, *arguments)
        else:
            status = on_ranks(function, comm, listener, arguments)
    finally:
        listener.erase_bar()
        interruption, listener.interruption = listener.interruption, None
        idle.append(listener)
    if comm is not None:
        # Ctrl-C, or a warning that is an error, may have reached only one rank.
        with Together(comm):
            if interruption:
                raise interruption
    if interruption:
        raise interruption
    check(status)


def on_ranks(
    function: Any, comm: "MPI.Intracomm", listener: Listener, arguments: tuple[object, ...]
) -> int:
    context = c_void_p()
    check(library.warpkin_context_create_ranks(listener.callbacks, comm.py2f(), byref(context)))
    try:
        return int(function(context, *arguments))
    finally:
        library.warpkin_context_free(context)


def call(function: Any, comm: Comm, options: Options, *arguments: object) -> None:
    """Calls a function whose first parameters are a context and options."""
    if comm is None:  # for a small distance, even an idle `with` counts
        words = text_list(words_of(options))
    else:
        with Together(comm):
            words = text_list(words_of(options))
    in_context(function, comm, words, *arguments, is_quiet=bool(options.get("quiet")))
