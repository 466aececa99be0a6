"""Definitions: read from words, described in words and compiled to SQL."""
