"""`python -m benchmarks.missions [COUNT]`: how many missions end with the true inventory."""

import sys

from benchmarks.missions.judging import play
from benchmarks.tables import print_rows
from training.workers import for_each

FIRST_SEED = 4_000_000  # No threshold was chosen on these, and no model fitted.


def main(count: int = 100) -> None:
    seeds = range(FIRST_SEED, FIRST_SEED + count)
    outcomes = for_each(play, seeds)
    for seed, (events, verdict) in zip(seeds, outcomes, strict=True):
        if faults := verdict.broken_invariants[:1] + verdict.inventory_faults:
            print(seed, ", ".join(events), *faults, sep="\n  ")
    exact = sum(not verdict.inventory_faults for _, verdict in outcomes)
    sound = sum(not verdict.broken_invariants for _, verdict in outcomes)
    print_rows(["missions", "end exactly right", "keep the invariants"], [[count, exact, sound]])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
