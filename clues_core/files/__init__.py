"""Text, JSON and tables as people save them: one reader of each."""
