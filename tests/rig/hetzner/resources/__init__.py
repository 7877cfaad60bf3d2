"""One module a kind. Each has `view`, `create`, `delete`, its `ACTIONS`, and the fields that are `UPDATABLE`."""

from tests.rig.hetzner.resources import (
    firewalls,
    floating_ips,
    images,
    load_balancers,
    networks,
    placement_groups,
    primary_ips,
    servers,
    ssh_keys,
    volumes,
)

KINDS = {
    "firewalls": firewalls,
    "floating_ips": floating_ips,
    "images": images,
    "load_balancers": load_balancers,
    "networks": networks,
    "placement_groups": placement_groups,
    "primary_ips": primary_ips,
    "servers": servers,
    "ssh_keys": ssh_keys,
    "volumes": volumes,
}
