"""What the grader and rlkit both build on: errors, files, executors, the sandbox and page frames."""
