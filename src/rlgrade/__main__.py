"""`python -m rlgrade`."""

from rlgrade.cli import main

main()
