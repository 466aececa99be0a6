"""From a draft to a finished run. `stages.py` has the order."""
