"""The workings of `disclosure.py`, which alone uses them: what a result gives away, and what else to hide."""
