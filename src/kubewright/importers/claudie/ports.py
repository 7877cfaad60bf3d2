"""A balancer's roles, as its ports."""

from kubewright.importers.claudie.fleet import Fleet
from kubewright.importers.claudie.manifest import Manifest
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document
from kubewright.importers.tables import not_supported
from kubewright.spec.values import API_PORT

_TARGETS = {
    "k8sAllNodes": ("control-plane", "worker"),
    "k8sControlPlane": ("control-plane",),
    "k8sComputePlane": ("worker",),
}
_NO_HEADER = "Claudie sends no such header over UDP or to the API either."


def roles_of(balancer: Settings, manifest: Manifest) -> dict[str, Settings]:
    names = balancer.texts("roles", [])
    if missing := [name for name in names if name not in manifest.roles]:
        balancer.unsupported("roles", f"The manifest has no role {', '.join(missing)}. Correct it and import again.")
    return {name: manifest.roles[name] for name in names if name in manifest.roles}


def is_for_the_api(role: Settings) -> bool:
    return (_protocol(role), role.number("port"), role.number("targetPort")) == ("tcp", API_PORT, API_PORT)


def needs_a_pool(role: Settings) -> bool:
    """Hetzner's balancers have neither."""
    return _protocol(role) == "udp" or role.section("settings").flag("stickySessions", False)


def take_for_the_api(role: Settings, fleet: Fleet) -> None:
    fleet.manifest.use(role)
    role.idle("api.balancer leads to all control planes.", "target", "targetPools")
    options = role.section("settings")
    options.idle(_NO_HEADER, "proxyProtocol")
    if options.flag("stickySessions"):
        options.unsupported("stickySessions", "The API's port is never sticky. Any control plane can serve a client.")


def port_of(role: Settings, fleet: Fleet) -> Document | None:
    if not (role.number("port") and (pools := _targets(role, fleet))):
        why = "It needs a port, and a target among the pools that are imported for its cluster."
        fleet.manifest.leave_out(role, not_supported(f"{why} Add it under the balancer's ports."))
        role.unsupported("targetPools", f"It is left out of one balancer. {why}")
        return None
    fleet.manifest.use(role)
    options = role.section("settings")
    takes_header = _protocol(role) == "tcp" and role.number("targetPort") != API_PORT
    if not takes_header:
        options.idle(_NO_HEADER, "proxyProtocol")
    return {
        "port": role.number("port"),
        "target_port": role.number("targetPort"),
        "protocol": _protocol(role),
        "pools": pools,
        "proxy_protocol": takes_header and options.flag("proxyProtocol", not role.has("settings")),
        "sticky": options.flag("stickySessions"),
    }


def _protocol(role: Settings) -> str:
    return role.text("protocol", "tcp").lower()


def _targets(role: Settings, fleet: Fleet) -> list[str]:
    """A role may serve several clusters, and name pools of each."""
    names = role.texts("targetPools", [])
    roles = _TARGETS.get(role.text("target", ""), ())
    return [key for key, (pool, own) in fleet.nodes().items() if pool.name in names or (own in roles and not names)]
