"""Points: what each part of a project is worth (`rubric`), and what one result earns (`score`)."""
