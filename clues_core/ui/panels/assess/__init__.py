"""The panels of the Assess page."""
