"""Networks, and the folder that holds a trained one. Nothing here needs Ray."""
