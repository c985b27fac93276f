# The first paper's comparison on your data: 28 feature sets, at 30 s and 4 min. It wants a GPU.
#   raywd run jobs/study.yaml --set archive=ARCHIVE out=STORE labels=labels.csv
archive: archive
out: store
labels: labels.csv
steps:
  - study:
      # As published. `--set split=deployment` tests on sites that training never heard.
      split: random
      readout: last
      balance: true
      segments: [30, 240]
      feature_sets: [
        rms1-512, rms3-512, rms5-512, spectral4-512, spectral7-512,
        rms1-2048, rms3-2048, rms5-2048, spectral4-2048, spectral7-2048,
        waveform-512-z8, waveform-512-z16, waveform-512-z24, waveform-512-z32,
        waveform-2048-z8, waveform-2048-z16, waveform-2048-z24, waveform-2048-z32,
        profile-z8, profile-z16, profile-z24, profile-z32,
        resnet18-z8, resnet18-z16, resnet18-z24, resnet18-z32, resnet18-z64, resnet18-z128,
      ]
