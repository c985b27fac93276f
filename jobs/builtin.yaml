# Rebuilds the built-in model from simulated audio alone. It writes 59 h, about 20 GB.
out: build/builtin/store
seed: 0
steps:
  - simulate:
      out: build/builtin/simulated
      mix: varied
      deployments: 10
      files: 1800
      duration: 240
  - train:
      features: contrast
      window: 512
      # Each output hears the last 11 s, which keeps the score over time close to the clicks.
      levels: 8
      kernel: 3
      channels: 32
      dropout: 0
      readout: pooled
      validation: 0.17
      epochs: 11
      patience: 11
      batch_size: 16
      learning_rate: 0.004
      schedule: cosine
      # Most validation files are short, and a 240 s segment has more chances to raise an alarm.
      max_fpr: 0.015
      cache_mb: 2048
