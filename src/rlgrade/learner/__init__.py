"""What a learner runs on their own machine: checks, the preview and packing."""
