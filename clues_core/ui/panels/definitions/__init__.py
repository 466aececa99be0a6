"""The panels of the Definitions page."""
