"""The checks that are not exercises."""
