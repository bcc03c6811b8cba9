"""The half of the engine that runs beside a learner's code. It is copied into each worker's sandbox."""

# The name under which a worker imports its project's probes.
PROBES = "rlgrade_probes"
# Names the modules that a worker imports while it waits, with spaces between them.
PRELOAD_VARIABLE = "RLGRADE_PRELOAD"
# Stands for all of a model's names, among those that a probe has used.
EVERYTHING = "*"
# Importing and tracing make many small objects, and few of them become garbage.
GC_THRESHOLD = 100_000
