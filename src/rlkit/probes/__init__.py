"""The doctor: small environments whose best action flips when a trainer has a given bug.

`catalogue` lists the probes, each of which draws a `task` for `environment` to play. `trainer` runs the user's command
on one, and gives a `trace` of what it sent. `calls` finds faults in the calls themselves. `readings` reads the
choices, and `verdicts`, `first_verdict` and `spread` judge them over several runs. `examination` runs the probes in
order, and `faults` words what was found. `report`, `page`, `diagram` and `cli` show it, and `api` is `rlkit.doctor`.
"""
