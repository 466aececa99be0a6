"""A request as it arrives, brought down to the words that bear its meaning."""
