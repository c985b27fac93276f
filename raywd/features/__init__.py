"""The feature sets, hand-picked and learned, behind one interface."""

from raywd.errors import UsageError
from raywd.features.base import FeatureSet
from raywd.features.contrast import Contrast
from raywd.features.handpicked import ENERGY_BANDS, RMS_BANDS, Rms, Spectral
from raywd.features.learned import Learned
from raywd.models.folder import Model, SavedVae
from raywd.storage import locate

__all__ = ["FeatureSet", "feature_set", "features_of"]

NAMED: dict[str, type[FeatureSet]] = {
    "contrast": Contrast,
    **dict.fromkeys(RMS_BANDS, Rms),
    **dict.fromkeys(ENERGY_BANDS, Spectral),
}


def feature_set(name: str, window: int) -> FeatureSet:
    """A named set at this window, or the VAE in the folder `name`, which has its own."""
    if name in NAMED:
        return NAMED[name](name, window)
    if not SavedVae.card_file(folder := locate(name)).exists():
        raise UsageError(f"features: '{name}' is not a VAE's folder, nor one of {', '.join(NAMED)}")
    return Learned.of(SavedVae.load(folder))


def features_of(model: Model) -> FeatureSet:
    if model.encoder:
        return Learned.of(model.encoder)
    return feature_set(model.card.features, model.card.window)
