"""The functions that hand-written checks judge, and what each is built on. An exercise names its own needs."""

from rlgrade.author import Subject

_VECTORISED = "rollout must be vectorised over environments: batches reach 32,768, too many for a Python loop."

STATE = Subject("State")
RESET = Subject("reset", (STATE,))
STEP = Subject("step", (STATE,))
LOG_PROBABILITY = Subject("log_probability")
ROLLOUT = Subject("rollout", (RESET, STEP, LOG_PROBABILITY), if_slow=_VECTORISED)
EXACT_RETURN = Subject("exact_return")
PPO = Subject("policy_loss(method='ppo')")
TRAIN = Subject(
    "train", (ROLLOUT, EXACT_RETURN, PPO), if_slow="Python loops over updates are fine; over episodes, not."
)
EVALUATE = Subject("evaluate", (ROLLOUT, EXACT_RETURN), if_slow="Python loops over seeds are fine; over episodes, not.")
