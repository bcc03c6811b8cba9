"""Reading a learner's code out of a notebook, and writing the workbook that they start from."""
