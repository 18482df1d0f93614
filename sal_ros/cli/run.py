"""`sal-ros run` with one input."""

from sal_ros.cli.job import Job, process


def run_one(job: Job) -> int:
    outcome = process(job, show_progress=True)
    print(outcome)
    print(f"Open {outcome.folder / 'report.html'} to see what was found.")
    return outcome.status
