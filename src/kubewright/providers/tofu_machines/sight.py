"""What a cloud has of a cluster and offers to it, in words that fit every cloud."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from kubewright.engine.steps import Action
from kubewright.errors import KubewrightError
from kubewright.providers.base import SLOT_LABEL, VOLUME_LABEL
from kubewright.tofu.engine import Preview
from kubewright.tofu.state import Found

SHAPE_LABEL = "kubewright-shape-"


@dataclass(frozen=True, kw_only=True)
class Machine:
    name: str  # Its node's.
    found: Found
    type: str
    location: str
    labels: Mapping[str, str]
    is_off: bool = False
    private_address: str = ""
    public_address: str = ""
    disks: Mapping[str, str] = field(default_factory=dict)  # The device of each attached volume, by its key.

    @property
    def site(self) -> dict[str, str]:
        slot = self.labels.get(SLOT_LABEL)
        return {"location": self.location} | ({"slot": slot} if slot else {})


@dataclass(frozen=True, kw_only=True)
class Volume:
    """A node's volumes share a slot, like `shop-db-2`. The node's successor takes the slot over."""

    name: str
    location: str
    size: int
    labels: Mapping[str, str]
    found: Found | None = None  # None for one that is still to be made.

    @property
    def slot(self) -> str:
        return self.labels.get(SLOT_LABEL, "")

    @property
    def key(self) -> str:
        return self.labels.get(VOLUME_LABEL, "")


@dataclass(frozen=True)
class Container:
    """The cluster's own place for all else, such as a resource group. The cloud deletes it with all that it holds."""

    found: Found
    tenants: frozenset[str]  # The names of what is in it, and is not the cluster's.
    hand_over: Action[object]


@dataclass(frozen=True, kw_only=True)
class Sight:
    """All that carries the marks of the cluster and of this provider."""

    found: Sequence[Found] = ()  # Machines and volumes too. What goes with a machine has its `node`; no volume does.
    machines: Sequence[Machine] = ()
    volumes: Sequence[Volume] = ()
    taken_names: frozenset[str] = frozenset()  # Of disks that are not the cluster's, such as those handed over.
    container: Container | None = None
    has_users_container: bool = False


@dataclass(frozen=True, kw_only=True)
class Offer:
    """What the cloud says to the file. Its maps are by the stem of the nodes' names."""

    range: str = ""  # Of the machines' private addresses.
    locations: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Where new machines may go.
    architectures: frozenset[str] = frozenset()  # `amd64` and `arm64`.
    obstacles: Mapping[str, Sequence[KubewrightError]] = field(default_factory=dict)  # They stop only new machines.
    problems: Sequence[KubewrightError] = ()  # They stop every plan.
    access: Mapping[str, str] = field(default_factory=dict)  # Settings that the file may leave to the credentials.
    warnings: tuple[str, ...] = ()
    details: Any = None  # The cloud's own look-ups.


@dataclass(frozen=True)
class Holdings:
    cluster: str
    sight: Sight
    offer: Offer
    preview: Preview | None = None
    public_keys: Mapping[str, str] = field(default_factory=dict)  # By pool, as the preview had them.

    @cached_property
    def machines(self) -> dict[str, Machine]:
        return {machine.name: machine for machine in self.sight.machines}
