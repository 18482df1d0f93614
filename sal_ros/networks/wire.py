"""Arrays through the pipes between a program and its networks' process."""

import io
from typing import IO

import numpy as np


def send(pipe: IO[bytes], *arrays: np.ndarray) -> None:
    np.savez(packed := io.BytesIO(), *arrays)
    pipe.write(len(packed.getvalue()).to_bytes(8, "little") + packed.getvalue())
    pipe.flush()


def receive(pipe: IO[bytes]) -> list[np.ndarray]:
    length = int.from_bytes(pipe.read(8), "little")
    if not length or len(packed := pipe.read(length)) < length:
        raise EOFError
    return list(np.load(io.BytesIO(packed)).values())
