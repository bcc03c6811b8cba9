"""The probes of a project that has none of its own. The engine's probes are enough for exercises."""
