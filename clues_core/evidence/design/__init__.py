"""Design checks: flaws that every sample shares, found by a definition's shape and measured in the data."""
