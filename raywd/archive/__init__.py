"""Listing, headers, timestamps, cutting into segments, and reading. Nothing here writes."""
