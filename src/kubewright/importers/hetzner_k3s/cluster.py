"""A cluster for each of the input's documents."""

from collections.abc import Collection

from kubewright.errors import InputError
from kubewright.importers.hetzner_k3s import firewall, k3s, network
from kubewright.importers.hetzner_k3s.addons import addons
from kubewright.importers.hetzner_k3s.backups import backups
from kubewright.importers.hetzner_k3s.cilium import cilium
from kubewright.importers.hetzner_k3s.layouts import Config
from kubewright.importers.hetzner_k3s.lines import os_of
from kubewright.importers.hetzner_k3s.pools import OWN_HOSTS, pools
from kubewright.importers.naming import free_name
from kubewright.importers.source import Document, Draft, Source

_LONGEST_NAME = 28  # The name of an autoscaled node has to hold its pool's too.


def recognises(source: Source) -> bool:
    return any(map(_is_own, source.documents))


def _is_own(document: Document) -> bool:
    has_pools = bool({"masters_pool", "masters", "worker_node_pools"} & document.keys())
    return has_pools and bool({"cluster_name", "k3s_version", "hetzner_token"} & document.keys())


def convert(source: Source) -> list[Draft]:
    documents = list(filter(_is_own, source.documents))
    drafts = list[Draft]()
    for number, document in enumerate(documents, 1):
        old = Config(source, document, f"cluster {number}" if documents[1:] else "")
        drafts.append(Draft(_cluster(old, [draft.base["name"] for draft in drafts])))
    source.note("hetzner-k3s also installs fail2ban. To keep it, add it to os.packages.")
    return drafts


def _cluster(old: Config, taken: Collection[str]) -> Document:
    source = old.source
    name = _name(old, taken)
    token = source.secret(old.root.take("hetzner_token"), "HCLOUD_TOKEN", "The Hetzner project's token")
    private = network.private_range(old)
    addresses, has_nat = network.public_addresses(old, bool(private))
    made = pools(old, name, addresses)
    has_mesh = any("hosts" in pool for pool in made.values())
    of_pods = network.pod_network(old, bool(private), has_mesh)
    kubernetes = k3s.kubernetes(old, of_pods, is_autoscaled=any("autoscale" in pool for pool in made.values()))
    reach = network.api(old, made, bool(private), has_mesh)
    of_cilium = cilium(old, of_pods, None if has_mesh else private)
    routes_pods = (of_cilium or {}).get("routing") == "native"
    ssh = _ssh(old)
    opened = {str(ssh["port"]): ssh["allow"], "6443": reach["api"]["allow"]}
    shares_in_public = bool(kubernetes["config"]["embedded-registry"]) and not private and not has_mesh
    is_raised = kubernetes["version"] not in old.text("k3s_version")
    provider = {
        "type": "hetzner",
        "token": token,
        "network": network.of_provider(old, private, of_pods, routes_pods=routes_pods) if private else False,
        "nat": {} if has_nat else None,
        "ssh_keys": old.text("networking.ssh.existing_ssh_key_name") or None,
    }
    chosen = addons(old, made, kubernetes["version"], has_mesh=has_mesh, is_raised=is_raised)
    chosen["cilium"] = of_cilium
    return {
        "name": name,
        "protect": old.flag("protect_against_deletion", not old.is_flat),
        "kubernetes": kubernetes,
        "providers": {"cloud": provider, OWN_HOSTS: {"type": "static"} if has_mesh else None},
        "network": of_pods,
        "ssh": ssh,
        "pools": {key: {"provider": "cloud"} | pool for key, pool in made.items()} if has_mesh else made,
        **reach,
        "firewall": firewall.firewall(old, opened, shares_in_public),
        "os": os_of(old.root, source),
        "backups": backups(old),
        "addons": {key: addon for key, addon in chosen.items() if addon is not None} or None,
    }


def _name(old: Config, taken: Collection[str]) -> str:
    if not (given := old.text("cluster_name")):
        raise InputError(f"{old.source.path} has no cluster_name.", fix="Add one, and import it again.")
    if (name := free_name(given, taken, "cluster", _LONGEST_NAME)) != given:
        old.source.note(f"The cluster {given} is called {name} here.")
    return name


def _ssh(old: Config) -> Document:
    key = old.text("networking.ssh.private_key_path", "~/.ssh/id_rsa")
    return {
        "port": old.number("networking.ssh.port", 22),
        "private_key": {"file": old.source.path_in_result(key)},
        "allow": firewall.allowed(old, "ssh"),
    }
