"""What all of a cluster's resources share: its resource group, its region and its tags."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kubewright.providers.aks.kinds import GROUP, group_name, name_of
from kubewright.providers.aks.lookups import Details
from kubewright.providers.azure.account import Json, properties
from kubewright.providers.base import unknown
from kubewright.providers.managed import Wishes
from kubewright.spec.managed.aks_derived import settings_of
from kubewright.spec.managed.aks_keys import Aks
from kubewright.spec.managed.naming import kubestack_labels
from kubewright.tofu.config import Block, Part


@dataclass(frozen=True)
class Frame:
    wishes: Wishes

    @property
    def aks(self) -> Aks:
        return settings_of(self.wishes.spec)

    @property
    def details(self) -> Details:
        """`render` cannot ask, and takes a group that the file names for the user's."""
        return self.wishes.sight.details or Details(makes_group=not self.wishes.site.provider.resource_group)

    @property
    def running(self) -> Json:
        """The properties of the cluster that is there and stays. Empty for one that is yet to be made."""
        return properties(self.details.cluster) if self.wishes.sight.control_plane else {}

    @property
    def tags(self) -> dict[str, str]:
        return kubestack_labels(self.wishes.spec) | (self.wishes.site.provider.labels or {}) | self.wishes.owner

    @cached_property
    def group(self) -> Block | None:
        site = self.wishes.site
        part = Part("group", "the resource group", self.wishes.provider_path)
        arguments = {"name": group_name(site), "location": site.location, "tags": self.tags}
        return Block(GROUP, "main", arguments, part, keeps=("location",)) if self.details.makes_group else None

    @property
    def in_group(self) -> dict[str, str]:
        return {"resource_group_name": self.group["name"] if self.group else group_name(self.wishes.site)}

    @property
    def group_id(self) -> str:
        subscription = self.wishes.sight.account or self.wishes.site.provider.subscription or unknown("subscription")
        brought = f"/subscriptions/{subscription}/resourceGroups/{group_name(self.wishes.site)}"
        return self.group["id"] if self.group else brought

    def placed(self, kind: str) -> dict[str, Any]:
        """The arguments that say where one is, and whose."""
        site = self.wishes.site
        return {"name": name_of(kind, site), "location": site.location, **self.in_group, "tags": self.tags}
