"""Tables, fingerprints, commits, and what is left to do."""
