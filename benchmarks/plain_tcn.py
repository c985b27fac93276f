"""The dense, dilated TCN of Table 6: the benchmarks' baseline and the tests' oracle."""

from torch import nn
from torch.nn import functional
from torch.nn.utils.parametrizations import weight_norm


class DenseBlock(nn.Module):
    def __init__(self, n_inputs, channels, kernel, dilation, dropout):
        super().__init__()
        self.history = (kernel - 1) * dilation
        self.first = weight_norm(nn.Conv1d(n_inputs, channels, kernel, dilation=dilation))
        self.second = weight_norm(nn.Conv1d(channels, channels, kernel, dilation=dilation))
        self.skip = nn.Conv1d(n_inputs, channels, 1) if n_inputs != channels else nn.Identity()
        self.dropout = nn.Dropout(dropout)

    def forward(self, inputs):
        hidden = inputs
        for layer in (self.first, self.second):
            hidden = self.dropout(layer(functional.pad(hidden, (self.history, 0))).relu_())
        return (hidden + self.skip(inputs)).relu_()


class DenseTcn(nn.Module):
    """Its parameters have the names of raywd's, so either loads the other's weights."""

    def __init__(self, n_inputs, levels=8, channels=25, kernel=20, dropout=0.4):
        super().__init__()
        self.blocks = nn.Sequential(
            *(
                DenseBlock(channels if level else n_inputs, channels, kernel, 2**level, dropout)
                for level in range(levels)
            )
        )
        self.classifier = nn.Linear(channels, 2)

    def over_time(self, features):
        """Logits of shape (batch, steps, 2)."""
        return self.classifier(self.blocks(features).transpose(1, 2))

    def forward(self, features):
        return self.classifier(self.blocks(features)[..., -1])
