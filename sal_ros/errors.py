"""The errors that a user can fix, and their messages."""

import difflib
import errno
from collections.abc import Iterable

OUT_OF_MEMORY = (
    "The memory has run out. Use smaller images, run fewer jobs at once, or free some memory."
)
# OpenCV's Python class has no reliable error code, and a thread's stack needs memory too.
_ALLOCATION_FAILURES = (
    "(-4:Insufficient memory)",
    "std::bad_alloc",
    "Failed to allocate memory",  # ONNX Runtime's words
    "can't start new thread",
)


class InputError(ValueError):
    """The input is unusable. The message is one line that names the cause and the remedy."""


class DamagedFrameError(InputError):
    """One frame is unreadable, which says nothing about the others."""


def is_out_of_memory(error: BaseException) -> bool:
    """Return True if a failed allocation is behind the error, in whichever library it failed."""
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return True
    if isinstance(error, InputError | OSError):  # These name a cause of their own.
        return False
    if any(text in str(error) for text in _ALLOCATION_FAILURES):
        return True
    return error.__cause__ is not None and is_out_of_memory(error.__cause__)


def raise_if_out_of_memory(error: BaseException) -> None:
    """Raise MemoryError for a failed allocation, so that a decoder does not blame its input."""
    if is_out_of_memory(error):
        raise MemoryError(OUT_OF_MEMORY) from error


def message_of(error: BaseException) -> str:
    """Return one line that tells the user what an error means."""
    if is_out_of_memory(error):
        return OUT_OF_MEMORY
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return an error for an unknown name, which offers the nearest known one or all of them."""
    choices = sorted(known)
    nearest = difflib.get_close_matches(name.lower(), choices, n=1)
    remedy = f"Did you mean {nearest[0]!r}?" if nearest else f"Use one of: {', '.join(choices)}."
    return InputError(f"Unknown {kind} {name!r}. {remedy}")
