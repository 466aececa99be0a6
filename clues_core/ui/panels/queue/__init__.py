"""The panels of the Queue page."""
