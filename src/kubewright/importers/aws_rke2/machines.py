"""The one machine that a call makes."""

import re
from dataclasses import dataclass

from kubewright.importers.aws_rke2 import releases, scripts, supplied
from kubewright.importers.aws_rke2.grouping import Group
from kubewright.importers.aws_rke2.modules import Module, distinct
from kubewright.importers.aws_rke2.network import Network, Subnet, named_after_project, subnet_of
from kubewright.importers.source import Document
from kubewright.spec.aws_images import IMAGES
from kubewright.spec.nodes import CONTROL_PLANE_TAINT


@dataclass
class Machine:
    module: Module
    name: str | None
    is_server: bool
    subnet: Subnet
    keys: Document  # Its pool's. Machines with the same are alike.
    private_ip: str | None = None
    record: tuple[str, str] | None = None  # The zone, and the name in it.
    ports: frozenset[str] | None = None  # Those of the balancer that lead here. None if the call says nothing of that.
    pool: str = ""
    node: str | None = None  # Its key under the pool's `nodes`, if it has one.


def machine_of(module: Module, group: Group, network: Network) -> Machine:
    settings = module.settings
    is_server = module in group.servers
    subnet = subnet_of(module, group, network)
    if module.is_server and not is_server:
        module.lose("install_role", "kubewright adds only workers to a cluster of someone else's, so this is one.")
    if settings.peek("server_direct_access_use_strategy") == "skip":
        module.lose("server_direct_access_use_strategy", "kubewright sets up each machine over SSH.")
    image = _image(module)
    sizes = list(releases.DISKS)
    size = module.required("server_type", *distinct(["large" if module.is_early else "small", *sizes]))
    login = settings.section("server_user")
    taints = supplied.texts(module, "node-taint")
    key = login.text("public_ssh_key") or settings.text("ssh_key_content")
    labels = (text.partition("=") for text in supplied.texts(module, "node-label"))
    keys = {
        "machine": releases.instance_type(module.release, size, image or ""),
        "image": image,
        "disk": releases.DISKS[size],
        **_addresses(module, network, subnet),
        "instance_profile": False,
        "schedulable": is_server and CONTROL_PLANE_TAINT not in taints,
        "labels": {name: value for name, _, value in labels} or None,
        "taints": [taint for taint in taints if not (is_server and taint == CONTROL_PLANE_TAINT)] or None,
        "cloud_init": scripts.cloud_init(module),
        "ssh": {"user": login.text("user") or settings.text("ssh_username")},
        "os": {
            "authorized_keys": [key.strip()] if key else None,
            "before_install": scripts.commands(module, "install_prep_script", "os.before_install"),
            "before_start": scripts.commands(module, "install_start_prep_script", "os.before_start"),
        },
    }
    name = next(iter(supplied.texts(module, "node-name")), named_after_project(module, "server_name", "server"))
    return Machine(module, name, is_server, subnet, keys, settings.text("server_private_ip"), _record(module))


def _image(module: Module) -> str | None:
    settings = module.settings
    if module.choice("server_image_use_strategy", "find", "select", "skip") == "select":
        settings.idle("The module ignores it too beside an image's id.", "server_image_type")
        return settings.section("server_image").text("id")
    settings.idle("The module ignores it too, unless the strategy is select.", "server_image")
    name = settings.text("server_image_type", releases.default_image(module.release))
    if (name := releases.SAME_IMAGES.get(name, name)) in IMAGES:
        return name
    nearest = releases.NEAREST_IMAGES.get(name, releases.default_image(module.release))
    module.lose("server_image_type", f"kubewright has no name for it, so the file has {nearest}. Or write an AMI's id.")
    return nearest


def _addresses(module: Module, network: Network, subnet: Subnet) -> Document:
    is_elastic = module.settings.flag("server_add_eip", False)
    if network.stack == "ipv6":
        if is_elastic:
            module.lose("server_add_eip", "An elastic address is IPv4. Set the provider's network.stack: dual.")
        return {}
    is_private = not subnet.is_public
    if is_private and not is_elastic and network.stack == "ipv4":
        is_private = False
        for settings, key in (x.public_given for x in network.made if x.public_given and not x.is_public):
            why = "kubewright makes no NAT, so the machines have public addresses. Bring subnets that have it."
            settings.unsupported(key, why)
    return {"public_ipv4": False if is_private else None, "floating_ip": is_elastic or None}


def _record(module: Module) -> tuple[str, str] | None:
    if not module.settings.flag("server_add_domain", False):
        why = "The module ignores it too without server_add_domain."
        module.settings.idle(why, "server_domain_name", "server_domain_zone")
        return None
    record = record_in(module.settings.text("server_domain_zone"), module.settings.text("server_domain_name"))
    if record is None:
        module.lose("server_add_domain", "The record's name or zone is not known. Add it under dns.")
    return record


def record_in(zone: str | None, name: str | None) -> tuple[str, str] | None:
    """The name may have the zone at its end."""
    if not (zone and name):
        return None
    zone, name = (text.lower().strip().removesuffix(".") for text in (zone, name))
    return zone, re.sub(rf"(^|\.){re.escape(zone)}$", "", name) or "@"
