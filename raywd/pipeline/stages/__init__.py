"""The kinds of work that are mapped over an archive, one for each table."""
