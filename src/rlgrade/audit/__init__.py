"""The course tests itself, on the solutions in its reference."""
