"""The model that a user's word for it means."""

from raywd.errors import UsageError
from raywd.models.folder import CARD, Model
from raywd.storage import Location, locate

MODELS = "models"


def find_model(name: str, *, store: str) -> tuple[str, Model]:
    """`name` is a model's folder, or `latest` for the store's newest. Gives its place too."""
    folder = locate(name)
    if name == "latest":
        if not (folders := trained_models(locate(store))):
            raise UsageError(f"{store} has no model yet: run `raywd train`, or give --model")
        folder = folders[-1]
    return str(folder), Model.load(folder)


def trained_models(store: Location) -> list[Location]:
    """The folders of a store's models, the one that `train` last returned coming last."""
    cards = [entry for entry in (store / MODELS).walk() if entry.uri.endswith(f"/{CARD}")]
    return [store.at(card.uri).parent for card in sorted(cards, key=lambda card: card.modified_s)]
