"""Hosts that speak real SSH and run nothing: they answer as modelled hosts would. One server plays them all."""

import asyncio
import contextlib
import copy
import json
import threading
import time
from collections import Counter
from ipaddress import ip_network

import asyncssh

from kubewright.hosts import lease
from tests.rig.commands import run
from tests.rig.hetzner.addresses import RANGES
from tests.unit.cluster.world import blank_host

# A real Node is some 8 kB, most of it its images and conditions.
IMAGES = [{"names": [f"registry.example.com/team/image-{n}@sha256:{'0' * 64}"], "sizeBytes": 1} for n in range(28)]


def host_sections(facts):
    links = [
        {"ifname": link.interface, "flags": ["UP"], "mtu": link.mtu, "addr_info": [address_of(link)]}
        for link in facts.links
    ]
    return {
        "os": "\n".join((facts.system.id, "", facts.system.version, facts.system.title)),
        "architecture": facts.architecture,
        "identity": facts.identity,
        "memory": facts.memory_mib * 1024,
        "cpus": facts.cpus,
        "disk": facts.free_disk_mib * 1024,
        "cgroups": "cgroup2fs",
        "traits": "\n".join(facts.traits),
        "links": json.dumps(links),
        "routes4": json.dumps([{"dst": "default", "dev": link.interface} for link in facts.links if link.is_default]),
        "owner": f"{facts.owner.cluster_id} {facts.owner.cluster} {facts.owner.node}" if facts.owner else "",
        "joined": facts.joined,
        "components": "\n".join(f"{name} {sums} {state}" for name, (sums, state) in facts.components.items()),
    } | dict.fromkeys(("routes6", "listening", "occupants"), "")


def as_output(sections):
    return "".join(f"@@{title}\n{text}\n" for title, text in sections.items())


def address_of(link):
    return {"family": "inet", "scope": "global", "local": link.address, "prefixlen": ip_network(link.network).prefixlen}


def control_plane_sections(world):
    """As k3s gives them."""
    nodes = copy.deepcopy(list(world.nodes.values()))
    for node in nodes:
        node["kind"] = "Node"
        node["status"] |= {"images": IMAGES, "nodeInfo": {"kubeletVersion": f"v{world.version}"}}
        if node["metadata"]["name"] in world.record.control_planes:
            node["metadata"]["labels"]["node-role.kubernetes.io/etcd"] = "true"
    dns = {"kind": "Deployment", "metadata": {"name": "coredns"}, "status": {"availableReplicas": 2}}
    members = [
        {"ID": n, "name": name, "peerURLs": [f"https://{ip}:2380"], "clientURLs": [f"https://{ip}:2379"]}
        for n, (ip, name) in enumerate(world.members.items())
    ]
    return {
        "readyz": "ok",
        "objects": json.dumps({"items": [*nodes, dns]}, indent=4),
        "names": "\n".join(world.objects),
        "whole": "",
        "etcd": json.dumps({"members": members}),
        "etcd_healthy": "\n".join(member["clientURLs"][0] for member in members),
    }


class LightHosts(contextlib.AbstractContextManager):
    def __init__(self, key):
        self.key, self.answers, self.round_trip = key, {}, 0
        self.connections, self.commands = Counter(), Counter()
        self.loop = asyncio.new_event_loop()

    def play(self, world, round_trip):
        self.round_trip, self.connections, self.commands = round_trip, Counter(), Counter()
        of_planes = control_plane_sections(world)
        for name, node in world.record.nodes.items():
            sections = host_sections(world.hosts[name]) | (of_planes if name in world.record.control_planes else {})
            self.answers[node.address] = as_output(sections)

    def __enter__(self):
        for addresses in RANGES:
            run("ip", "route", "replace", "local", addresses, "dev", "lo")
        self.servers = self.loop.run_until_complete(self.listen())
        self.thread = threading.Thread(target=self.loop.run_forever)
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        for server in self.servers:
            server.close()
        # The last command's connections are still closing.
        if tasks := asyncio.all_tasks(self.loop):
            self.loop.run_until_complete(asyncio.wait(tasks, timeout=30))
        for addresses in RANGES:
            run("ip", "route", "delete", "local", addresses, "dev", "lo")

    async def listen(self):
        accepted = asyncssh.import_authorized_keys(self.key.export_public_key().decode())
        keys = {"server_host_keys": [self.key], "authorized_client_keys": accepted}
        ssh = await asyncssh.listen(
            "0.0.0.0", 2222, process_factory=self.answer, backlog=1000, max_startups=1000, **keys
        )
        return ssh, await asyncio.start_server(self.relay, "0.0.0.0", 22, backlog=1000)

    async def answer(self, process):
        address = process.get_extra_info("sockname")[0]
        self.commands[address] += 1
        if lease.PATH in process.command:
            process.stdout.write("@@ours\n")
            async for _ in process.stdin:
                process.stdout.write("@@ours\n")
        else:
            process.stdout.write(f"@@begin\n{self.output(address, await process.stdin.read())}")
        process.exit(0)

    def output(self, address, script):
        if "section clock" in script:
            facts = self.answers.get(address) or as_output(host_sections(blank_host(address, address)))
            return f"@@clock\n{time.time():.0f}\n{facts}"
        if "section node" in script:
            return as_output({"node": json.dumps({"metadata": {"resourceVersion": "1"}})})
        return "written\n" if "echo written" in script else ""

    async def relay(self, reader, writer):
        """The link. Not every kernel can delay packets, so this delays the stream, and TCP's handshake too."""
        address = writer.get_extra_info("sockname")[0]
        self.connections[address] += 1
        await asyncio.sleep(self.round_trip)
        far_reader, far_writer = await asyncio.open_connection(address, 2222)
        await asyncio.gather(self.carry(reader, far_writer), self.carry(far_reader, writer))

    async def carry(self, reader, writer):
        under_way = asyncio.Queue()

        async def deliver():
            with contextlib.closing(writer):
                while (item := await under_way.get())[1]:
                    await asyncio.sleep(item[0] - time.monotonic())
                    writer.write(item[1])

        delivering = asyncio.create_task(deliver())
        with contextlib.suppress(ConnectionError):
            while data := await reader.read(1 << 20):
                under_way.put_nowait((time.monotonic() + self.round_trip / 2, data))
        under_way.put_nowait((0, b""))
        await delivering
