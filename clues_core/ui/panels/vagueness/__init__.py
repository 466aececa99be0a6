"""The panels of the Vagueness page."""
