"""Running work: mapping over an archive, and training. The only package that imports Ray."""
