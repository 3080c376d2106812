"""`python -m benchmarks.merge [WORKLOAD...]` runs the trial, and prints its tables."""

import sys

from benchmarks.merge import table, trial
from benchmarks.merge.outcomes import Outcome
from benchmarks.merge.subjects import ROUNDS
from localcluster.process import interrupt_on_termination
from localcluster.servers import MissingServers


def main(names: list[str]) -> None:
    known = [subject.name for subjects in ROUNDS for subject in subjects]
    if unknown := [name for name in names if name not in known]:
        sys.exit(f"The trial has no workload {', '.join(unknown)}. It has {', '.join(known)}.")
    rounds = [[subject for subject in subjects if subject.name in (names or known)] for subjects in ROUNDS]
    outcomes: dict[str, dict[str, Outcome]] = {}
    for subjects in filter(None, rounds):
        for adviser, results in trial.run(subjects).items():
            outcomes.setdefault(adviser, {}).update(results)
    print("", *table.lines([subject for subjects in rounds for subject in subjects], outcomes), sep="\n")


interrupt_on_termination()
try:
    main(sys.argv[1:])
except MissingServers as error:
    sys.exit(str(error))
