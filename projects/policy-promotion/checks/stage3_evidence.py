"""Stage 3: from episodes to one paired number for each run."""

from rlgrade.judge.cases import require

from .inputs import Run
from .subjects import DIFFERENCES, INTERVAL, SUMMARIES


@SUMMARIES.check
def episodes_are_grouped_by_task_and_run(run: Run) -> None:
    """There is a summary for each task and run, sorted by task and then by run, from episodes in any order."""
    require(run, SUMMARIES, "groups")


@SUMMARIES.check
def a_failure_stays_in_its_run(run: Run) -> None:
    """An episode whose reward is None, NaN or infinite is counted as a failure, and scores its task's failure_score."""
    require(run, SUMMARIES, "failures")


@SUMMARIES.check
def violations_and_lateness_are_counted(run: Run) -> None:
    """Violations are summed over all episodes. An episode is late if its length is known and above the deadline."""
    require(run, SUMMARIES, "constraints")


@DIFFERENCES.check
def runs_are_paired_by_their_seed(run: Run) -> None:
    """Each run gives the candidate's score minus the incumbent's in that run. The result is sorted by run."""
    require(run, DIFFERENCES, "one task")


@DIFFERENCES.check
def a_run_gives_one_difference(run: Run) -> None:
    """A run's difference is the mean over the tasks that it has, each counting the same. Runs are sorted."""
    require(run, DIFFERENCES, "tasks")


@DIFFERENCES.check
def unpaired_evidence_is_refused(run: Run) -> None:
    """If one side has a task and run that the other lacks, ValueError is raised."""
    require(run, DIFFERENCES, "unpaired")


@INTERVAL.check
def the_interval_is_students(run: Run) -> None:
    """It is the two-sided t-interval for the mean, with n - 1 degrees of freedom. alpha is 0.05 unless it is given."""
    require(run, INTERVAL, "plain")
