"""The panels of the Batch page."""
