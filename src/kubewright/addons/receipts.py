"""What kubewright has installed, noted in the cluster itself, so that a restore brings back the matching list."""

import base64

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from kubewright.addons.kube import Kube
from kubewright.addons.objects import OWNER_LABEL, SECRET, Ref
from kubewright.errors import RefusedError

_LABEL = "kubewright-receipt"


class Receipt(BaseModel):
    """It is written before anything is changed, so it names all that a killed run may have made."""

    model_config = ConfigDict(frozen=True)

    name: str
    is_addon: bool
    namespace: str
    has_release: bool = False
    version: str = ""
    timeout: int = 300
    needs: tuple[str, ...] = ()
    objects: tuple[Ref, ...] = ()  # Beside the release's own.
    values: str = ""  # A digest, which tells the values that kubewright set from someone else's.
    sensitive: tuple[str, ...] = ()
    secrets: tuple[str, ...] = Field((), repr=False)  # A later diff has to hide them, when the file has new ones.
    done: str = ""  # A digest of what it was made from. Empty until it is healthy and its command has run.

    @property
    def release(self) -> tuple[str, str] | None:
        return (self.name, self.namespace) if self.has_release else None


def _ref(name: str) -> Ref:
    return Ref(*SECRET, "kube-system", f"{_LABEL}-{name}")


async def read_all(kube: Kube) -> dict[str, Receipt]:
    receipts = {}
    for secret in await kube.list(SECRET, "kube-system", labelSelector=_LABEL):
        try:
            receipt = Receipt.model_validate_json(base64.b64decode(secret.get("data", {}).get("receipt", "")))
        except ValidationError:
            what = f"The Secret kube-system/{secret['metadata']['name']} is not as kubewright wrote it."
            raise RefusedError(what, fix="Delete it, and run apply with --allow adopt-release.") from None
        receipts[receipt.name] = receipt
    return receipts


async def write(kube: Kube, cluster: str, receipt: Receipt) -> None:
    ref = _ref(receipt.name)
    labels = {OWNER_LABEL: cluster, _LABEL: receipt.name}
    metadata = {"name": ref.name, "namespace": ref.namespace, "labels": labels}
    data = {"receipt": base64.b64encode(receipt.model_dump_json().encode()).decode()}
    await kube.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}, "kubewright")


async def delete(kube: Kube, name: str) -> None:
    await kube.delete(_ref(name))
