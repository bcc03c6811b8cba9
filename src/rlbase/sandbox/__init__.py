"""Confining a process and holding it to its limits."""
