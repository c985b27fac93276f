"""Every setting, validated once, whether it comes from a flag, a job file or Python.

A field's name is its job-file key, its keyword argument and, with hyphens, its flag. Its
description is its help text. Nothing here imports a heavy library, so `--help` stays instant.
"""
