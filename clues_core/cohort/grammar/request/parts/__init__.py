"""From the words of a request to its items and cues."""
