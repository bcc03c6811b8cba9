"""Stage 1: backups, returns, effective sample size and masks."""

from rlgrade.judge.calls import require_value_error
from rlgrade.judge.failure import show

from .inputs import Run
from .subjects import BACKUP, MASK, MASKED_MEAN, RETURNS, SAMPLE_SIZE
from .tables import require


@BACKUP.check
def backup_takes_the_best_action(run: Run) -> None:
    """An action is worth the expectation of reward + discount x the next state's old value. Without a policy, a state
    is worth its best action."""
    require(run, BACKUP, "best")


@BACKUP.check
def backup_stops_at_termination(run: Run) -> None:
    """An outcome that terminates is worth its reward alone."""
    require(run, BACKUP, "termination")


@BACKUP.check
def backup_follows_a_policy(run: Run) -> None:
    """With a policy, a state is worth the expectation of its actions' worth."""
    require(run, BACKUP, "policy")


@RETURNS.check
def returns_are_discounted_sums(run: Run) -> None:
    """A step's return is its reward, plus the discount times the next step's return."""
    require(run, RETURNS, "usual")


@RETURNS.check
def returns_hold_at_the_edges(run: Run) -> None:
    """Episodes have 0 to 300 steps, and the discount may be 0 or 1."""
    require(run, RETURNS, "edges")


@SAMPLE_SIZE.check
def sample_size_is_the_ratio_of_squares(run: Run) -> None:
    """The effective sample size is the square of the weights' sum, over the sum of their squares."""
    require(run, SAMPLE_SIZE, "usual")


@SAMPLE_SIZE.check
def sample_size_ignores_scale(run: Run) -> None:
    """Weights may have any scale from 1e-9 to 1e9."""
    require(run, SAMPLE_SIZE, "scales")


@SAMPLE_SIZE.check
def sample_size_refuses_bad_weights(run: Run) -> None:
    """effective_sample_size raises ValueError if a weight is negative, or none is positive."""
    for weights, reason in (([2.0, -0.5], "a negative weight"), ([0.0, 0.0], "only zeros"), ([], "no weights")):
        call, arguments = f"effective_sample_size({show(weights)})", {"weights": weights}
        require_value_error(run, SAMPLE_SIZE.function, call, reason, "bad_weights_accepted", arguments=arguments)


@MASK.check
def only_actions_count(run: Run) -> None:
    """A position counts if the policy chose it, wherever it stands. Prompts, tool results and padding do not."""
    require(run, MASK, "usual")


@MASK.check
def mask_refuses_other_roles(run: Run) -> None:
    """A role other than 'prompt', 'action', 'tool' and 'padding' raises ValueError."""
    roles = ["prompt", "action", "actoin"]
    call = f"loss_mask({show(roles)})"
    require_value_error(
        run, MASK.function, call, "an unknown role", "unknown_role_accepted", arguments={"roles": roles}
    )


@MASKED_MEAN.check
def mean_is_over_what_counts(run: Run) -> None:
    """masked_mean is the mean of the values where the mask is 1 or true."""
    require(run, MASKED_MEAN, "usual")


@MASKED_MEAN.check
def mean_ignores_the_rest(run: Run) -> None:
    """Values that do not count may be anything, NaN too."""
    require(run, MASKED_MEAN, "litter")


@MASKED_MEAN.check
def mean_of_nothing_is_zero(run: Run) -> None:
    """If no value counts, the result is 0."""
    require(run, MASKED_MEAN, "nothing counts")
