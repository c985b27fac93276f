"""Figures as PNG bytes, with no screen and none of matplotlib's global state."""

import io

from matplotlib.figure import Figure


def png(figure: Figure) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
