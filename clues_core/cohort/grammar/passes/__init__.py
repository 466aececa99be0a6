"""The steps from a sketch to a plan, each from one draft to the next. assemble.py lists them in order."""
