"""The training loop, splits and metrics. Nothing here needs Ray."""
