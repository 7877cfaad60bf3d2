"""The Hetzner simulator's servers as real hosts: containers in which cloud-init runs the data they were given."""

import contextlib
import json
import subprocess

from kubewright.digests import digest
from kubewright.providers.local import image, parts
from kubewright.providers.local.podman import container_flags, host_flags
from tests.rig.commands import run

PACKAGES = (*parts.SYSTEM_PACKAGES, "cloud-init", "curl", "ca-certificates")
# Its one source of data is a folder, so it never asks a metadata service. Disks and links are not a container's.
SETTINGS = {
    "datasource_list": ["NoCloud"],
    "network": {"config": "disabled"},
    "growpart": {"mode": "off"},
    "resize_rootfs": False,
    "locale": False,
    "apt": {"preserve_sources_list": True},
    "disable_root": False,
    "system_info": {"default_user": {"name": "root"}},
}
IMAGE = f"localhost/kubewright-tests/cloud:{digest(f'{PACKAGES} {SETTINGS}')[:8]}{image.tag_suffix()}"
NETWORKS = {"cloud-public": ("--subnet=203.0.113.0/24",), "cloud-private": ("--subnet=10.0.0.0/24", "--internal")}


async def build(work):
    await parts.debian("bookworm", "minbase", PACKAGES, root := work / "cloud")
    (root / "etc/cloud/cloud.cfg.d/99-simulator.cfg").write_text(json.dumps(SETTINGS))
    (root / "etc/apt/sources.list").write_text("deb [trusted=yes] http://192.0.2.1/debian ./\n")
    (root / "etc/ssh/sshd_config.d/first-boot.conf").touch()  # With this, only cloud-init sets up a way in.
    await image.import_machine(root, IMAGE)


class Hosts:
    """The simulator's hooks. What is of another cluster than `cluster` stays imaginary."""

    def __init__(self, folder, cluster, balancer_image):
        self.folder, self.cluster, self.balancer_image, self.names = folder, cluster, balancer_image, set()

    def create(self, server, user_data, public_keys):
        if self._is_real(server):
            (seed := self.folder / str(server["id"])).mkdir()
            (seed / "user-data").write_bytes(user_data if isinstance(user_data, bytes) else user_data.encode())
            facts = {"instance-id": str(server["id"]), "local-hostname": server["name"], "public-keys": public_keys}
            (seed / "meta-data").write_text(json.dumps(facts))
            volumes = [f"/var/lib/{path}" for path in ("containerd", "kubelet", "etcd")]
            volumes.append(f"{seed}:/var/lib/cloud/seed/nocloud:ro")
            flags = (*host_flags(), f"--hostname={server['name']}", *(f"--volume={volume}" for volume in volumes))
            run("podman", "create", *self._placed(server), *flags, IMAGE)
            if server["name"] == f"{self.cluster}-nat":
                self._route_through(server)

    def start(self, server):
        if self._is_real(server):
            run("podman", "start", f"cloud-{server['name']}")

    def stop(self, server):
        if self._is_real(server):
            run("podman", "stop", "--time=0", f"cloud-{server['name']}")

    def delete(self, item):
        run("podman", "rm", "--force", "--ignore", "--volumes", "--time=0", f"cloud-{item['name']}")

    def balance(self, balancer, targets):
        if self._is_real(balancer) and balancer["private_net"]:
            lines = ["defaults", "mode tcp", "timeout connect 2s", "timeout client 1h", "timeout server 1h"]
            for service in balancer["services"]:
                lines += [f"listen port{service['listen_port']}", f"bind :{service['listen_port']}"]
                lines += [f"server {ip} {ip}:{service['destination_port']} check inter 1s rise 1" for ip in targets]
            self.delete(balancer)
            start = 'printf "%s\\n" "$@" >/haproxy.cfg; exec haproxy -db -f /haproxy.cfg'
            flags = (*self._placed(balancer), *container_flags())
            run("podman", "run", "--detach", *flags, self.balancer_image, "sh", "-c", start, "sh", *lines)

    def _is_real(self, item):
        labels = item["labels"]
        return labels.get("kubewright-cluster") == self.cluster or labels.get("hcloud/node-group", "").startswith(
            f"{self.cluster}-"
        )

    def _placed(self, item):
        self.names.add(name := f"cloud-{item['name']}")
        links = [f"cloud-private:ip={item['private_net'][0]['ip']},interface_name=enp7s0"]
        if public := item["public_net"]["ipv4"]:
            links.append(f"cloud-public:ip={public['ip']},interface_name=eth0")
        return f"--name={name}", *(f"--network={link}" for link in links)

    def _route_through(self, router):
        """Hetzner's own gateway, the network's first address, sends all that leaves the network to the NAT router."""
        self.names.add("cloud-gateway")
        flags = ("--network=cloud-private:ip=10.0.0.1", "--cap-add=NET_ADMIN", "--sysctl=net.ipv4.ip_forward=1")
        script = f"ip route replace default via {router['private_net'][0]['ip']}; exec sleep infinity"
        start = ("podman", "run", "--detach", "--replace", "--stop-signal=KILL", "--name=cloud-gateway")
        run(*start, *flags, *container_flags(), IMAGE, "sh", "-ec", script)


@contextlib.contextmanager
def running(folder, cluster, balancer_image):
    def remove():
        # With a network go the containers on it, also those that a killed run left.
        subprocess.run(["podman", "rm", "--force", "--ignore", "--volumes", "--time=0", "none", *hosts.names])
        subprocess.run(["podman", "network", "rm", "--force", "--time=0", *NETWORKS], capture_output=True)

    hosts = Hosts(folder, cluster, balancer_image)
    remove()
    try:
        for name, flags in NETWORKS.items():
            run("podman", "network", "create", "--disable-dns", *flags, name)
        yield hosts
    finally:
        remove()
