"""Grades on their way out: spreadsheets, files for an LMS, and feedback."""
