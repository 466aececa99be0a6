"""The parts that pages are made of: a folder for each page, and beside them what all pages share."""
