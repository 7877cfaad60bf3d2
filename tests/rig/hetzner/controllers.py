"""What a cluster's own controllers leave in a project, named and labelled as they do it."""

import uuid


def add_load_balancer(simulator, *, service_uid=None, name=None, location="fsn1", network=None, servers=()):
    """As hcloud-cloud-controller-manager does for a Service. No label names the cluster."""
    uid = service_uid or str(uuid.uuid4())
    check = {"protocol": "tcp", "port": 30080, "interval": 15, "timeout": 10, "retries": 3}
    service = {"protocol": "tcp", "listen_port": 80, "destination_port": 30080, "proxyprotocol": False}
    return simulator.add(
        "load_balancers",
        name=name or f"a{uid.replace('-', '')}"[:32],
        labels={"hcloud-ccm/service-uid": uid},
        load_balancer_type="lb11",
        location=location,
        services=[service | {"health_check": check}],
        targets=[{"type": "server", "server": {"id": each}, "use_private_ip": bool(network)} for each in servers],
        **({"network": network} if network else {}),
    )


def add_volume(simulator, *, claim="data", namespace="default", size=10, location="fsn1", server=None, labels=None):
    """As the CSI driver does for a claim. Only `labels`, its HCLOUD_VOLUME_EXTRA_LABELS, can name the cluster."""
    name = f"pvc-{uuid.uuid4()}"
    own = {"managed-by": "csi-driver", "pvc-name": claim, "pvc-namespace": namespace, "pv-name": name}
    where = {"server": server} if server else {"location": location}
    return simulator.add("volumes", name=name, size=size, labels=own | (labels or {}), **where)


def add_server(simulator, node_group, *, server_type="cx23", location="fsn1", labels=None, **fields):
    """As the cluster autoscaler does. `fields` are those of POST /servers, such as `networks` and `firewalls`."""
    return simulator.add(
        "servers",
        name=f"{node_group}-{uuid.uuid4().hex[:16]}",
        labels=(labels or {}) | {"hcloud/node-group": node_group},
        server_type=server_type,
        location=location,
        **{"image": "debian-13"} | fields,
    )
