"""The names, places and ports in which k3s and RKE2 differ."""

import functools
from dataclasses import dataclass

from kubewright.hosts.session import script
from kubewright.spec.nodes import Node
from kubewright.spec.rancher_config import ConfigKeys
from kubewright.spec.values import with_port


@dataclass(frozen=True, kw_only=True, eq=False)
class Product:
    name: str
    keys: ConfigKeys
    server_unit: str
    agent_unit: str
    join_port: int
    dns_deployment: str
    start_seconds: str  # A word for bash.

    @property
    def title(self) -> str:
        return self.keys.title

    @property
    def folder(self) -> str:
        return f"/etc/rancher/{self.name}"

    @property
    def data(self) -> str:
        return f"/var/lib/rancher/{self.name}"

    @property
    def program(self) -> str:
        return f"/usr/local/bin/{self.name}"

    @property
    def environment(self) -> str:
        return f"{self.folder}/environment"

    def unit_of(self, node: Node) -> str:
        return self.server_unit if node.is_control_plane else self.agent_unit

    def server_url(self, address: str) -> str:
        return f"https://{with_port(address, self.join_port)}"

    def script(self, name: str) -> str:
        """One of the shared scripts, with this product's words in it."""
        return _filled(self, name)


@functools.cache
def _filled(product: Product, name: str) -> str:
    words = {
        "NAME": product.name,
        "TITLE": product.title,
        "SERVER": product.server_unit,
        "AGENT": product.agent_unit,
        "PORT": str(product.join_port),
        "SECONDS": product.start_seconds,
    }
    text = script(name, __package__)
    for placeholder, word in words.items():
        text = text.replace(f"@{placeholder}@", word)
    return text
