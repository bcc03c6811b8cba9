"""Starting a worker, confining it and holding it to its limits."""
