"""Stored results as text for a terminal and as self-contained pages."""
