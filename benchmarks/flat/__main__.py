"""`python -m benchmarks.flat [SEED ...]`: whether each thing is listed once and in its place."""

import sys
from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.flat.judging import TOLERANCE, judge
from benchmarks.flat.walk import film_walk
from benchmarks.tables import print_rows

COUNTS = ["things", "listed once", "missed", "duplicates", "extra"]
PLACES = [f"entries within {100 * TOLERANCE:.0f} cm", "median cm", "worst cm"]


def main(seeds: Sequence[int]) -> None:
    """Walk through each seed's flat with drifting poses and with none, and print the scores."""
    print_rows(["seed", "poses", *COUNTS, *PLACES, "target met"], _rows(seeds))


def _rows(seeds: Sequence[int]) -> Iterator[list[object]]:
    for seed in seeds:
        walk = film_walk(seed)
        for poses, shown in [("drifting", walk), ("none", walk.without_poses())]:
            score = judge(shown)
            centimetres = 100 * score.errors if len(score.errors) else np.array([np.inf])
            places = (score.errors <= TOLERANCE).sum(), np.median(centimetres), centimetres.max()
            yield [
                seed,
                poses,
                *score[: len(COUNTS)],
                *places,
                "yes" if score.meets_target else "no",
            ]


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or [0])
