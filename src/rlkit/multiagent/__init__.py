"""The machinery of the multi-agent project. Wherever there is a `model`, it is that project's my_model.py."""
