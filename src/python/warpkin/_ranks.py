"""Keeps the ranks of a communicator in step, when only some of them fail or get a signal."""

import pickle
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from types import FrameType
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

if TYPE_CHECKING:
    from mpi4py import MPI

Comm: TypeAlias = "MPI.Intracomm | None"
Function = TypeVar("Function", bound=Callable[..., Any])


class CollectiveCall(threading.local):
    """This thread's call with a communicator.

    A signal's handler may raise at any instruction, and the other ranks would then wait for this
    one for ever. So its exception is held back until the ranks can all raise it.
    """

    is_under_way = False
    held: BaseException | None = None

    def take_held(self) -> BaseException | None:
        error, self.held = self.held, None
        return error


this_call = CollectiveCall()


class Together:
    """Raises an exception from its block on every rank, so that none waits for one that failed."""

    def __init__(self, comm: Comm) -> None:
        if comm is not None and not hasattr(comm, "py2f"):
            raise TypeError(f"comm is {comm!r}; expected a communicator of mpi4py")
        self.comm = comm

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self.comm is not None:
            own = error or this_call.take_held()
            failures = [one for one in self.comm.allgather(portable(own)) if one is not None]
            if failures and error is None:
                raise own or failures[0]


def portable(error: BaseException | None) -> BaseException | None:
    """The error, or a stand-in if it cannot be sent to another rank."""
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(f"another rank raised {error!r}")
    return error


def handle_and_hold(handler: Callable[..., object], number: int, frame: FrameType | None) -> None:
    try:
        handler(number, frame)
    except BaseException as error:
        if not this_call.is_under_way:
            raise
        this_call.held = this_call.held or error


@contextmanager
def signals_held() -> Iterator[None]:
    """Wraps the signal handlers, so that their exceptions go to `this_call.held` within the block.

    Only the main thread runs handlers. An exception that is still held at the end is raised.
    """
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.getsignal(number) for number in signal.valid_signals() if is_main}
    holders = {
        number: partial(handle_and_hold, handler)
        for number, handler in handlers.items()
        if callable(handler)
    }
    try:
        this_call.is_under_way = True
        for number, holder in holders.items():
            signal.signal(number, holder)
        yield
    finally:
        this_call.is_under_way = False
        late = this_call.take_held()
        for number, holder in holders.items():
            if signal.getsignal(number) is holder:  # unless a handler has set another
                signal.signal(number, handlers[number])
        if late:
            raise late


def call_collectively(comm: Comm, function: Callable[[], object]) -> object:
    if comm is None or this_call.is_under_way:
        return function()
    with signals_held():
        result = function()
        with Together(comm):  # shares any exception that was held since the last collective
            return result


def collective(function: Function) -> Function:
    """For a public function that all ranks of its keyword `comm` call."""

    @wraps(function)
    def wrapper(*arguments: Any, **options: Any) -> object:
        return call_collectively(options.get("comm"), partial(function, *arguments, **options))

    return cast("Function", wrapper)


def collective_method(method: Function) -> Function:
    """For a public method that all ranks of `self.comm` call."""

    @wraps(method)
    def wrapper(self: Any, *arguments: Any, **options: Any) -> object:
        return call_collectively(self.comm, partial(method, self, *arguments, **options))

    return cast("Function", wrapper)
