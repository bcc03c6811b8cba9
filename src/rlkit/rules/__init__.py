"""The rules by which the tools decide, unless they are handed other functions: small and pure, one module a tool.

Each module solves the exercises of the project that it is named after. So a submission cannot import this package, a
grading sandbox cannot read it, and a handout has no module for any of its own projects. For the same reason no module
here imports another, and the tools load them through `rlkit.implementation`.
"""
