"""From the items and cues of a request to plain questions."""
