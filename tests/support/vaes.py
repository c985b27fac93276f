import safetensors.torch
import torch

from raywd.models.folder import SavedVae
from raywd.models.vae import Vae
from raywd.settings.vae import VaeSettings


def untrained_vae(**shape):
    """A VAE with random weights and batch-norm statistics, and its saved form."""
    torch.manual_seed(0)
    settings = VaeSettings(**shape)
    vae = Vae(settings).eval()
    for name, buffer in vae.named_buffers():
        if name.endswith("running_var"):
            buffer.uniform_(0.2, 1)
        elif name.endswith("running_mean"):
            buffer.normal_(0, 0.1)
    weights = safetensors.torch.save(vae.state_dict())
    return vae, SavedVae.of(weights, shape=settings, validation={}, training={"files": {}})
