# The study, reduced to finish on two cores: simulated audio, short segments, one size of each VAE.
out: build/study/store
seed: 0
steps:
  - simulate:
      out: build/study/simulated
      mix: easy
      deployments: 6
      files: 30
      duration: 16
  - study:
      segments: [4, 16]
      test: 0.33
      feature_sets: [
        contrast-512, rms5-512, rms5-2048, spectral7-2048,
        waveform-2048-z16, profile-z16, resnet18-z16, compact-z16,
      ]
      max_clips: 600
      vae_epochs: 3
      epochs: 20
