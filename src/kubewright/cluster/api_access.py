"""A way to the Kubernetes API from this machine."""

import contextlib
import ssl
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

import httpx

from kubewright import files
from kubewright.addons.kube import Kube
from kubewright.cluster import kubeconfig
from kubewright.cluster.managed import login
from kubewright.cluster.reaching import targets_of
from kubewright.cluster.workspace import Workspace
from kubewright.errors import KubewrightError
from kubewright.hosts import tunnel
from kubewright.spec.values import API_PORT
from kubewright.spec.writing import to_yaml
from kubewright.store.records import ClusterRecord, ManagedRecord


def reach(workspace: Workspace, managed: ManagedRecord | None = None) -> contextlib.AbstractAsyncContextManager[Kube]:
    """`managed` is for a plan, which has seen a newer endpoint than the store may have."""
    record = workspace.record()
    if managed := managed or (record.managed if record else None):
        return login.reach(workspace, managed)
    assert record
    return _through_ssh(workspace, record)


@contextlib.asynccontextmanager
async def _through_ssh(workspace: Workspace, record: ClusterRecord) -> AsyncIterator[Kube]:
    """So the API need not be open to this machine."""
    connections = workspace.connections
    admin = workspace.distribution.admin(workspace.secrets())
    targets = targets_of(workspace.spec, record)
    members = [name for name, node in record.control_planes.items() if node.joined or connections.existing(name)]
    members.sort(key=lambda name: connections.existing(name) is None)
    failures = []
    async with contextlib.AsyncExitStack() as stack:
        private = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kubewright-")))
        files.write(private / "admin.pem", admin.certificate + admin.key)
        context = ssl.create_default_context(cadata=admin.authority)
        context.load_cert_chain(private / "admin.pem")
        # An sshd may forward nothing. The API's own addresses are then the only way.
        for way in (*members, *kubeconfig.api_urls(record).values()):
            try:
                url = way
                if way in members:
                    session = await connections.open(targets[way])
                    url = f"https://127.0.0.1:{await stack.enter_async_context(tunnel.to_port(session, API_PORT))}"
                timeout = httpx.Timeout(60, connect=10)
                client = httpx.AsyncClient(base_url=url, verify=context, timeout=timeout, trust_env=False)
                kube = Kube(await stack.enter_async_context(client), private / "kubeconfig", kubeconfig.SERVER_NAME)
                await kube.discover()
                break
            except KubewrightError as error:
                failures.append(f"Through {way}: {error.what} {error.cause}")
        else:
            fix = "Let the control planes' sshd forward TCP, or open the API's port to this machine."
            raise KubewrightError("Add-ons need the API, and it cannot be reached.", cause="\n".join(failures), fix=fix)
        settings = kubeconfig.build(record, admin)
        for entry in settings["clusters"]:
            entry["cluster"] |= {"server": url, "tls-server-name": kubeconfig.SERVER_NAME}
        files.write(kube.kubeconfig, to_yaml(settings))
        yield kube
