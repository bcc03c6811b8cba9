"""A registry that deploys a policy only on recorded evidence that it beats the deployed one.

A `protocol` fixes the tasks, seeds and margin. A `trial` plays both policies under it, and records a decision with its
`caveats`. The `registry` freezes, promotes and rolls back, and keeps its history in the `ledger`. `cli` and `page` are
the command.
"""
