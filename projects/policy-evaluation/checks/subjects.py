"""What is checked, and what each part is built on."""

from rlgrade.judge.check import Subject

_VECTORISED = "rollout must be vectorised over environments: batches reach 32,768, too many for a Python loop."

STATE = Subject("State")
RESET = Subject("reset", (STATE,))
STEP = Subject("step", (STATE,))
LOG_PROBABILITY = Subject("log_probability")
ROLLOUT = Subject("rollout", (RESET, STEP, LOG_PROBABILITY), if_slow=_VECTORISED)
RETURNS_TO_GO = Subject("returns_to_go")
EXACT_RETURN = Subject("exact_return", may_use=(STEP, LOG_PROBABILITY))
REINFORCE = Subject("policy_loss(method='reinforce')", (LOG_PROBABILITY, RETURNS_TO_GO))
PPO = Subject("policy_loss(method='ppo')", (REINFORCE,))
TRAIN = Subject(
    "train", (ROLLOUT, EXACT_RETURN, PPO), if_slow="Python loops over updates are fine; over episodes, not."
)
EVALUATE = Subject("evaluate", (ROLLOUT, EXACT_RETURN), if_slow="Python loops over seeds are fine; over episodes, not.")
