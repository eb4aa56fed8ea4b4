"""The rows of time_everything.py, and what the other timing scripts share with it."""
