"""The public functions. Each checks its settings, does its work and returns a `Result`."""
