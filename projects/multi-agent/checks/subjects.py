"""What is checked, and what each part is built on."""

from rlgrade.judge.check import Subject

HARVEST = Subject("share_harvest")
REGROW = Subject("regrow")
MIX = Subject("mix_rewards")
INIT = Subject("init_policies")
CHOOSE = Subject("choose_actions")
EPISODE = Subject("play_episode", (CHOOSE,))
GRADIENTS = Subject("policy_gradients")
UPDATE = Subject("update_agents")
COMBINE = Subject("combine_gradients")
SHIFT = Subject("policy_shift")
APPLY = Subject("apply_update")
ADJUST = Subject("adjust_parameter")
CONVERGED = Subject("has_converged")
COLLAPSED = Subject("has_collapsed")
HACKED = Subject("is_hacked")
