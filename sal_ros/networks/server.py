"""The networks' process. It answers each picture with a verdict, or with one line of error."""

import contextlib
import gc
import os
import sys
from pathlib import Path
from typing import IO

import numpy as np

from sal_ros.networks.wire import receive, send

LOW_PRIORITY = 10


def serve(answers: IO[bytes], features: str, masks: str, head: str, threads: str) -> None:
    gc.disable()  # It would take a quarter of the time that these imports do.
    import torch

    from sal_ros.networks.segmenter import Segmenter

    torch.set_num_threads(int(threads))
    segmenter = Segmenter(Path(features), Path(masks), Path(head))
    gc.freeze()
    gc.enable()
    while True:
        color, shape = receive(sys.stdin.buffer)
        send(answers, *segmenter.predict(color, tuple(shape.tolist())))


def main(*arguments: str, is_live: bool) -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What a library prints is no answer.
    os.nice(LOW_PRIORITY * is_live)
    with contextlib.suppress(EOFError, BrokenPipeError):  # The program has ended.
        try:
            serve(answers, *arguments)
        except (EOFError, BrokenPipeError):
            raise
        except Exception as error:
            send(answers, np.array(str(error).strip().partition("\n")[0] or repr(error)))
    os._exit(0)  # PyTorch takes a second to clear up.


if __name__ == "__main__":
    main(*sys.argv[1:5], is_live="--live" in sys.argv[5:])
