"""A probe package without JAX, for testing the sandbox alone."""


def attempt(learner):
    return learner.load("my_model.py", "my_model").attempt()
