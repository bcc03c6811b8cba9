"""What is checked, and what each part is built on."""

from rlgrade.judge.check import Subject

DIGEST = Subject("artifact_digest")
CHANGED = Subject("changed_fields")
FAULTS = Subject("protocol_faults", may_use=(CHANGED,))
USES = Subject("acceptance_uses")
SUMMARIES = Subject("run_summaries")
DIFFERENCES = Subject("paired_differences")
INTERVAL = Subject("paired_interval")
IMPROVEMENT = Subject("judge_improvement", (INTERVAL,))
GATE = Subject("gate", (DIFFERENCES, IMPROVEMENT))
WRITE_ONCE = Subject("write_once")
DAMAGED = Subject("damaged_files", may_use=(CHANGED,))
PROMOTE = Subject("promote")
ROLLBACK = Subject("rollback_target")
