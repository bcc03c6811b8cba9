"""A file format for policies that holds no code, and exporters to it.

`format` reads, checks and writes a policy, and `network` runs one. `torch_export` and `jax_export` trace a network
into a `chain` of layers. Each sandboxed episode imports this file, so it imports nothing.
"""
