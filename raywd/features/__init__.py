"""The named feature sets, behind one interface."""

from raywd.features.base import FeatureSet
from raywd.features.contrast import Contrast
from raywd.features.handpicked import ENERGY_BANDS, RMS_BANDS, Rms, Spectral

__all__ = ["FeatureSet", "feature_set"]

_KINDS: dict[str, type[FeatureSet]] = {
    "contrast": Contrast,
    **dict.fromkeys(RMS_BANDS, Rms),
    **dict.fromkeys(ENERGY_BANDS, Spectral),
}


def feature_set(name: str, window: int) -> FeatureSet:
    return _KINDS[name](name, window)
