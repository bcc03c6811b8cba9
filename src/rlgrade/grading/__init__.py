"""Grading one submission against hidden inputs."""
