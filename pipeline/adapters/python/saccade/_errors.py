"""An exception for each of the library's statuses."""

from . import _abi


class Error(Exception):
    """The base of the others; by itself, a lack of memory or threads."""


class UsageError(Error, ValueError):
    """A wrong setting or argument."""


class FrameError(Error):
    """One frame is corrupt or has no pixels; the next may be fine."""


class InputError(Error, OSError):
    """A source or a log is missing, empty or unreadable."""


class OutputError(Error, OSError):
    """A file could not be written."""


class ModelError(Error):
    """The model cannot be loaded."""


class GpuError(Error):
    """CUDA failed, or is missing."""


class BudgetError(Error):
    """The run broke its limit on misses."""


_BY_STATUS = {
    _abi.END: UsageError,
    _abi.ERROR_USAGE: UsageError,
    _abi.ERROR_FRAME: FrameError,
    _abi.ERROR_INPUT: InputError,
    _abi.ERROR_OUTPUT: OutputError,
    _abi.ERROR_MODEL: ModelError,
    _abi.ERROR_GPU: GpuError,
    _abi.ERROR_BUDGET: BudgetError,
    _abi.AGAIN: UsageError,
}


def check(status: int, error: _abi.Error) -> None:
    if status != _abi.OK:
        raise _BY_STATUS.get(status, Error)(error.message.decode(errors="replace"))
