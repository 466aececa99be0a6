"""The panels of the Library page."""
