"""From what probes saw to findings and verdicts. No learner code runs in this process."""
