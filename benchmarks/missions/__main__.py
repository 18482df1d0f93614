"""`python -m benchmarks.missions [COUNT]`: how many missions end with the true inventory."""

import sys

from benchmarks.missions.judging import play
from benchmarks.tables import print_rows
from training.workers import for_each

FIRST_SEED = 4_000_000  # No threshold was chosen on these, and no model fitted.


def main(count: int = 100) -> None:
    """Play `count` missions, and print their faults and how many had none."""
    seeds = range(FIRST_SEED, FIRST_SEED + count)
    outcomes = for_each(play, seeds)
    for seed, (events, found) in zip(seeds, outcomes, strict=True):
        if faults := found.broken_invariants[:1] + found.inventory_faults:
            print(seed, ", ".join(events), *faults, sep="\n  ")
    exact = sum(not found.inventory_faults for _, found in outcomes)
    sound = sum(not found.broken_invariants for _, found in outcomes)
    print_rows(["missions", "end exactly right", "keep the invariants"], [[count, exact, sound]])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
