"""The panels of the Ask page."""
