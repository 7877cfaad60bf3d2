import base64
import hashlib

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_ssh_public_key

from tests.rig.hetzner.errors import invalid, not_unique

UPDATABLE, ACTIONS = ("name", "labels"), {}


def view(project, key):
    return dict(key)


def create(project, body):
    text = body["public_key"].strip()
    try:
        load_ssh_public_key(text.encode())
    except (ValueError, UnsupportedAlgorithm):
        raise invalid("public_key", "is not a valid SSH public key") from None
    fingerprint = hashlib.md5(base64.b64decode(text.split()[1]), usedforsecurity=False).digest().hex(":")
    if any(key["fingerprint"] == fingerprint for key in project.all("ssh_keys")):
        raise not_unique("public_key", "SSH key with the same fingerprint already exists")
    return {"ssh_key": dict(project.add(project.draft("ssh_keys", body, public_key=text, fingerprint=fingerprint)))}


def delete(project, key):
    project.remove(key)
