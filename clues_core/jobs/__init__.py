"""Work that outlives a click or a reload. One runner carries all of it."""
