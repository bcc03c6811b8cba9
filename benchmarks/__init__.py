"""What `make bench` measures. It needs Linux, bubblewrap and a machine that is doing nothing else."""
