"""Probes for projects that bring none."""
