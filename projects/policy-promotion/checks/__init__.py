"""The hand-written checks, and the recording of the exercises."""
