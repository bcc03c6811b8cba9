"""A person's decisions on the machine's verdicts."""
