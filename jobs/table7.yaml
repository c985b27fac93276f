# The first paper's whole grid (Table 7): 8,000 trials. Draw some of them with --samples:
#   raywd tune ARCHIVE --out STORE --labels labels.csv --grid jobs/table7.yaml --samples 200
batch_size: [4, 8, 10, 12, 16]
channels: [8, 12, 15, 20, 25]
levels: [4, 8, 12, 16, 20]
kernel: [10, 15, 20, 25]
dropout: [0.1, 0.2, 0.3, 0.4]
learning_rate: [0.1, 0.01, 0.001, 0.0001]
