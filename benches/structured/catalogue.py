"""The instances that the table shows."""

from typing import Any

from .domain import Domain
from .networks import AgeOfInformation, Intrusion, Queue, Spectrum
from .operations import Bridge, Inventory, Species
from .people import Dialogue, Screening, Tutor
from .vehicles import CollisionAvoidance, Rescue

INSTANCES: dict[str, Domain[Any]] = {
    "species": Species(),
    "spectrum": Spectrum(),
    "dialogue": Dialogue(),
    "tutor": Tutor(),
    "bridge": Bridge(),
    "inventory": Inventory(),
    "queue": Queue(),
    "freshness": AgeOfInformation(),
    "intrusion": Intrusion(),
    "screening": Screening(),
    "freshness-3": AgeOfInformation(
        sensors=3, oldest=12, sees_ages=False, discount=0.97, average=False, episodes=2000
    ),
    "rescue": Rescue(),
    "collision": CollisionAvoidance(),
    "rescue-large": Rescue(width=21, height=15, episodes=1500),
}
