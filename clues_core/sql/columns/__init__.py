"""What each column of a result holds, read from the query's tree."""
