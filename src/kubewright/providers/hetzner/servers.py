"""Servers, with the keys and placement groups that they are made with."""

from collections.abc import Iterator, Mapping

from kubewright.digests import digest
from kubewright.engine.steps import Step
from kubewright.errors import InputError, KubewrightError
from kubewright.hosts.cloud_init import user_data
from kubewright.providers.base import key_material, key_step, machine_step
from kubewright.providers.hetzner import catalogue, networks, prices, snapshots
from kubewright.providers.hetzner.actions import Call, Ensure, Id
from kubewright.providers.hetzner.api import Json
from kubewright.providers.hetzner.inventory import image_label, private_address
from kubewright.providers.hetzner.project import DIRECT_LABEL, GROUP_LABEL, IMAGE_LABEL, ROLE_LABEL
from kubewright.providers.hetzner.wishes import Steps, Wishes, describe, gateway_name
from kubewright.spec.cloud_keys import Server
from kubewright.spec.hetzner_checks import default_subnet, has_only_ipv6
from kubewright.spec.model import Ssh
from kubewright.spec.nodes import has_public_address
from kubewright.spec.problems import quoted, suggest
from kubewright.store.records import NodeRecord


def steps(wishes: Wishes, public_keys: Mapping[str, str]) -> Steps:
    """For the servers that `public_keys` names. What several need comes once."""
    found: dict[str, Step[object]] = {}
    for name, public_key in public_keys.items():
        node, wanted = _wanted(wishes, name)
        planned = (
            _existing(wishes, name, wanted) if name in wishes.servers else _new(wishes, name, node, wanted, public_key)
        )
        found |= {step.id: step for step in planned}
    yield from found.values()


def _wanted(wishes: Wishes, name: str) -> tuple[NodeRecord, Server | None]:
    """One that is leaving has no settings any more."""
    if name in wishes.record.nodes:
        return wishes.record.nodes[name], wishes.nodes[name].server if name in wishes.nodes else None
    assert wishes.record.gateway
    nat = wishes.settings.nat
    server = Server(machine=nat.machine, subnet=nat.subnet, public_ipv4=True, public_ipv6=True) if nat else None
    return wishes.record.gateway, server


def _labels(wishes: Wishes, name: str, made: Mapping[str, str]) -> dict[str, str]:
    """`made` tells how it was made, which stays."""
    if name == gateway_name(wishes.record.name):
        own = wishes.settings.nat.labels if wishes.settings.nat else None
        return wishes.labels() | (own or {}) | dict(made)
    return wishes.labels(name, **{ROLE_LABEL: wishes.record.nodes[name].role}, **made)


def _attachment(wishes: Wishes, wanted: Server | None) -> Call:
    subnet = (wanted.subnet if wanted else None) or default_subnet(wishes.settings)
    return Call("attach_to_network", {"network": wishes.network} | ({"ip_range": subnet} if subnet else {}))


def _pointer(wishes: Wishes, name: str, ipv4: Json | None) -> Iterator[Call]:
    domain = wishes.settings.reverse_dns
    if domain and ipv4 is not None and ipv4.get("dns_ptr") != f"{name}.{domain}":
        yield Call("change_dns_ptr", {"ip": Id("servers", name, as_address=True), "dns_ptr": f"{name}.{domain}"})


def _existing(wishes: Wishes, name: str, wanted: Server | None) -> Steps:
    server = wishes.servers[name]
    calls = [_attachment(wishes, wanted)] * bool(wishes.network and not private_address(wishes.project, server))
    calls += [Call("poweron")] * (server["status"] in ("off", "stopping"))
    if calls:
        action = Ensure(wishes.cloud, "servers", name, calls=tuple(calls))
        reason = describe(calls)
        yield Step(
            id=machine_step(name), node=name, title="start the server", reason=reason, action=action, needs=("network",)
        )
    if wanted is None:
        return
    made = {IMAGE_LABEL: ""} | {key: x for key, x in server["labels"].items() if key in (IMAGE_LABEL, DIRECT_LABEL)}
    calls = list(wishes.upkeep("servers", server, _labels(wishes, name, made)))
    calls += _pointer(wishes, name, server["public_net"]["ipv4"])
    cost = None
    if bool(wanted.machine_backups) != bool(server["backup_window"]):
        calls.append(Call("enable_backup" if wanted.machine_backups else "disable_backup"))
        cost = prices.backups(wishes.project.pricing, server["server_type"], server["location"]["name"])
    if calls:
        is_ending = bool(server["backup_window"] and not wanted.machine_backups)
        yield Step(
            id=f"server:{name}",
            node=name,
            title="update the server",
            reason=describe(calls),
            destroys="Hetzner's backups of its disk" if is_ending else None,
            action=Ensure(wishes.cloud, "servers", name, calls=tuple(calls)),
            cost=-cost if cost and is_ending else cost,
            needs=(machine_step(name),),
        )


def _new(wishes: Wishes, name: str, node: NodeRecord, wanted: Server | None, public_key: str) -> Steps:
    assert wanted and wanted.machine
    project = wishes.project
    location = node.site["location"]
    image_name = wanted.image or catalogue.DEFAULT_IMAGE
    server_type = project.catalogue("server_types")[wanted.machine]
    image = catalogue.image(project, node.pool, image_name, server_type)
    key, key_steps = ssh_key(wishes, public_key, node.ssh)
    before = [*key_steps, *_group(wishes, node)]
    if image is None:
        before.append(snapshots.step(wishes, server_type["architecture"], node.ssh, public_key, key, key_steps))
    yield from before
    others = list(project_keys(wishes))
    public = {f"enable_ipv{family}": has_public_address(wishes.settings, wanted, family) for family in (4, 6)}
    direct = {DIRECT_LABEL: "true"} if has_only_ipv6(wishes.settings, wanted) else {}
    body: Json = {
        "server_type": wanted.machine,
        "location": location,
        "image": str(image["id"]) if image else snapshots.future_image(server_type["architecture"]),
        # Without one, Hetzner sets a root password and mails it.
        "ssh_keys": list(dict.fromkeys([key, *(Id("ssh_keys", item["name"]) for item in others)])),
        "public_net": public,
        "labels": _labels(wishes, name, {IMAGE_LABEL: image_label(image_name)} | direct),
        "user_data": user_data(
            hostname=name,
            user=node.ssh.user,
            port=node.ssh.port,
            public_keys=[public_key, *(item["public_key"].strip() for item in others)],
            is_immutable=catalogue.is_microos(image_name, image),
        ),
    }
    body |= {"placement_group": Id("placement_groups", node.site["group"])} if "group" in node.site else {}
    body |= {"firewalls": [{"firewall": wishes.firewall}]} if wishes.firewall and any(public.values()) else {}
    calls = [*[Call("enable_backup")] * bool(wanted.machine_backups), *wishes.upkeep("servers", None, body["labels"])]
    calls += _pointer(wishes, name, {} if public["enable_ipv4"] else None)
    if wishes.network and len(networks.subnets(wishes)) > 1 and "ip_range" in _attachment(wishes, wanted).body:
        # Only this way does Hetzner take a subnet. It costs two more requests.
        body["start_after_create"], calls = False, [_attachment(wishes, wanted), Call("poweron"), *calls]
    elif wishes.network:
        body["networks"] = [wishes.network]
    sold_out = KubewrightError(
        f"Hetzner has no {wanted.machine} free in {location} for the pool {node.pool or 'nat'}.",
        fix=f"Run apply again later, or change the file. {catalogue.alternatives(project, wanted.machine, location)}",
    )
    extras = {"has_ipv4": public["enable_ipv4"], "has_backups": bool(wanted.machine_backups)}
    yield Step(
        id=machine_step(name),
        node=name,
        title=f"create the server ({wanted.machine} in {location}, {image_name})",
        reason="it does not exist",
        action=Ensure(wishes.cloud, "servers", name, body, tuple(calls), sold_out),
        cost=prices.server(project.pricing, server_type, location, **extras),
        needs=("network", "firewall", *(step.id for step in before)),
    )


def ssh_key(wishes: Wishes, public_key: str, ssh: Ssh) -> tuple[Id, list[Step[object]]]:
    """A project takes each key only once, so one that is there is used, whoever it belongs to."""
    for item in wishes.project.items["ssh_keys"]:
        if key_material(item["public_key"]) == key_material(public_key):
            return Id("ssh_keys", item["name"]), []
    short = digest(key_material(public_key))[:8]
    name = f"{wishes.record.prefix}-{short}"
    body = {"public_key": public_key, "labels": wishes.labels()}
    step_id, what = key_step(ssh, name)
    made = wishes.ensure(step_id, "ssh_keys", name, what, body, needs=("network", "firewall"))
    return Id("ssh_keys", name), list(made)


def project_keys(wishes: Wishes) -> Iterator[Json]:
    keys = wishes.project.items["ssh_keys"]
    for text in wishes.settings.ssh_keys or ():
        label, _, value = text.partition("=")
        if not (
            found := [
                x for x in keys if text in (x["name"], str(x["id"])) or (value and x["labels"].get(label) == value)
            ]
        ):
            names = [item["name"] for item in keys]
            raise InputError(
                f"The project has no SSH key {quoted(text)}.", fix=suggest(text, names) if names else "Add it there."
            )
        yield from found


def _group(wishes: Wishes, node: NodeRecord) -> Steps:
    if name := node.site.get("group"):
        body = {"type": "spread", "labels": wishes.labels(**{GROUP_LABEL: node.site["family"]})}
        what, needs = f"the placement group {name}", ("network", "firewall")
        yield from wishes.ensure(f"group:{name}", "placement_groups", name, what, body, needs=needs)
