"""What is checked, and what each part is built on."""

from rlgrade.judge.check import Subject

SEED = Subject("episode_seed", if_slow="A seed is made from the pair directly, without making those before it.")
COUNT = Subject("count_failures")
SCORE = Subject("score_episodes", may_use=(COUNT,))
INTERVAL = Subject("mean_interval")
KEY = Subject("cache_key")
TO_RUN = Subject("episodes_to_run")
SEQUENCE = Subject("confidence_sequence")
STOP = Subject("stopping_point", (SEQUENCE,))
