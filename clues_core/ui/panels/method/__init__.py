"""The panels of the Method page."""
