"""The learning loop's hand-written checks. exercises.json holds the cases of all the others."""
