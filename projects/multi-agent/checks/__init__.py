"""The checks that are not exercises. Those are recorded in exercises.json."""
