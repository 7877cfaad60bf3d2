"""The way to the cluster's API, from the kubeconfig that Azure gives."""

import base64
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

import yaml

from kubewright.errors import KubewrightError
from kubewright.providers.aks.kinds import API_VERSIONS, CLUSTER, Paths
from kubewright.providers.azure.account import Account
from kubewright.providers.managed import Credential

_API_AT_ENTRA = "6dae42f8-4368-4678-94ff-3960e28e3630"  # The same for every cluster of every tenant.
_KEPT_FOR = timedelta(hours=1)  # The certificate lasts for years, unless someone rotates it.


@dataclass(frozen=True)
class Access:
    endpoint: str
    authority: str
    certificate: str
    key: str = field(repr=False)
    token: str = field(repr=False)


def _decoded(text: Any) -> str:
    return base64.b64decode(text or "").decode()


async def access_to(account: Account, paths: Paths) -> Access:
    said = await account.call("POST", f"{paths.of(CLUSTER)}/listClusterUserCredential", API_VERSIONS[CLUSTER])
    try:
        config = yaml.safe_load(_decoded(said["kubeconfigs"][0]["value"]))
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        pair = _decoded(user.get("client-certificate-data")), _decoded(user.get("client-key-data"))
        authority = _decoded(cluster.get("certificate-authority-data"))
        return Access(cluster["server"], authority, *pair, user.get("token") or "")
    except (LookupError, TypeError, ValueError, AttributeError, yaml.YAMLError):
        what = f"Azure gave no valid kubeconfig for {paths.site.name}."
        raise KubewrightError(what, fix="See the cluster in its portal, and run the command again.") from None


async def credential_for(account: Account, paths: Paths) -> Credential:
    access = await access_to(account, paths)
    expires = datetime.now(UTC) + _KEPT_FOR
    if access.certificate and access.key:
        return Credential(expires=expires, certificate=access.certificate, key=access.key)
    if access.token:
        return Credential(expires=expires, token=access.token)
    token = await account.token(_API_AT_ENTRA)  # With Entra ID, the kubeconfig only names a login program.
    return Credential(expires=datetime.fromtimestamp(token.expires_on, UTC), token=token.token)
