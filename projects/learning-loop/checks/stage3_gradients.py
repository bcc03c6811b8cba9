"""Stage 3: three losses, and where their gradients go."""

from .inputs import Run
from .subjects import ACTOR_LOSS, PATHWISE_LOSS, VALUE_LOSS
from .tables import require


@ACTOR_LOSS.check
def actor_loss_has_its_value(run: Run) -> None:
    """actor_loss is minus the mean of log-probability x advantage, over all elements."""
    require(run, ACTOR_LOSS, "usual", "the loss")


@ACTOR_LOSS.check
def actor_gradient_reaches_the_policy(run: Run) -> None:
    """Descending the loss makes an action with a positive advantage more likely."""
    require(run, ACTOR_LOSS, "usual", "the gradient into log_probs")


@ACTOR_LOSS.check
def advantages_are_constants(run: Run) -> None:
    """No gradient reaches the advantages."""
    require(run, ACTOR_LOSS, "usual", "the gradient into advantages")


@VALUE_LOSS.check
def value_loss_has_its_value(run: Run) -> None:
    """value_loss is the mean squared difference, not halved, over all elements."""
    require(run, VALUE_LOSS, "usual", "the loss")


@VALUE_LOSS.check
def value_gradient_reaches_the_critic(run: Run) -> None:
    """Descending the loss moves each value toward its target."""
    require(run, VALUE_LOSS, "usual", "the gradient into values")


@VALUE_LOSS.check
def targets_are_constants(run: Run) -> None:
    """No gradient reaches the targets."""
    require(run, VALUE_LOSS, "usual", "the gradient into targets")


@PATHWISE_LOSS.check
def pathwise_loss_has_its_value(run: Run) -> None:
    """pathwise_loss is minus the mean of critic(actions), where the actions are tanh(mean + exp(log_std) x noise)."""
    require(run, PATHWISE_LOSS, "usual", "the loss")


@PATHWISE_LOSS.check
def gradient_flows_through_the_action(run: Run) -> None:
    """The gradient reaches mean and log_std through the critic and the actions."""
    require(run, PATHWISE_LOSS, "usual", "the gradient into mean", "the gradient into log_std")
