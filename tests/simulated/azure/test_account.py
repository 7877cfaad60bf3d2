"""Logging in to Azure, and asking it."""

import asyncio
import base64
import json
import time
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import pkcs12

from kubewright.errors import InputError, KubewrightError
from kubewright.masking import Masker
from kubewright.providers.azure import account as module
from kubewright.providers.azure.account import Account
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.secrets import SecretReader
from tests.rig.azure.manager import CLIENT, ROOT, SECRET, SUBSCRIPTION, TENANT

GROUP = f"{ROOT}/resourceGroups/yours"


@pytest.fixture
def account(azure_api, monkeypatch):
    """Makes one, after the test has set its variables."""
    monkeypatch.setattr(module, "_LONGEST_PAUSE", 0)
    azure_api.add(GROUP)

    def make(masker=None, **settings):
        provider = Provider(type="azure", **{"endpoint": azure_api.endpoint} | settings)
        return Account(provider, SecretReader(Path(), masker or Masker()))

    return make


def asked(account):
    """What OpenTofu then gets."""
    assert asyncio.run(account.get(GROUP, "1"))["name"] == "yours"
    return {name: value for name, value in asyncio.run(account.variables()).items() if value}


def test_azures_own_variables_reach_opentofu_and_secrets_are_masked(account, azure_api, monkeypatch):
    login = {"SUBSCRIPTION_ID": SUBSCRIPTION, "TENANT_ID": TENANT, "CLIENT_ID": CLIENT, "CLIENT_SECRET": SECRET}
    for name, value in login.items():
        monkeypatch.delenv(f"ARM_{name}")
        monkeypatch.setenv(f"AZURE_{name}", value)
    monkeypatch.setenv("ARM_USE_MSI", "true")
    given = asked(account(masker := Masker()))
    assert {name: given[f"ARM_{name}"] for name in login} == login
    assert "ARM_USE_MSI" not in given
    assert not any(secret in masker.mask(secret) for secret in (SECRET, *azure_api.tokens))


def test_a_certificate_logs_in(account, azure_api, monkeypatch, tmp_path):
    key, model = (
        rsa.generate_private_key(65537, 2048),
        x509.load_pem_x509_certificate(azure_api.certificate.read_bytes()),
    )
    times = model.not_valid_before_utc, model.not_valid_after_utc
    certificate = x509.CertificateBuilder(model.subject, model.subject, key.public_key(), 1, *times)
    lock = serialization.BestAvailableEncryption(b"its-password")
    both = pkcs12.serialize_key_and_certificates(None, key, certificate.sign(key, hashes.SHA256()), None, lock)
    (tmp_path / "login.pfx").write_bytes(both)
    monkeypatch.setenv("ARM_CLIENT_CERTIFICATE_PATH", str(tmp_path / "login.pfx"))
    with pytest.raises(InputError, match="Cannot log in"):
        asked(account())
    monkeypatch.setenv("ARM_CLIENT_CERTIFICATE_PASSWORD", "its-password")
    given = asked(account())
    assert (base64.b64decode(given["ARM_CLIENT_CERTIFICATE"]), given.get("ARM_CLIENT_SECRET")) == (both, None)
    assert "client_assertion" in azure_api.logins[-1]


@pytest.mark.parametrize("source", ["file", "github"])
def test_a_pipelines_token_logs_in(account, azure_api, monkeypatch, tmp_path, source):
    azure_api.proofs = {proof := "Bearer job for api://AzureADTokenExchange"}
    monkeypatch.delenv("ARM_CLIENT_SECRET")
    monkeypatch.delenv("ARM_USE_OIDC")
    if source == "file":
        (tmp_path / "token").write_text(f"{proof}\n")
        monkeypatch.setenv("AZURE_FEDERATED_TOKEN_FILE", str(tmp_path / "token"))
    else:
        monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_URL", f"{azure_api.endpoint}/github?api-version=2")
        monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "job")
    given = asked(account())
    assert given["ARM_USE_OIDC"] == "true"
    assert given.get("ARM_OIDC_TOKEN", given.get("ARM_OIDC_REQUEST_TOKEN")) == (proof if source == "file" else "job")


def test_az_gives_the_token_and_the_subscription(account, azure_api, monkeypatch, tmp_path):
    azure_api.tokens["from-az"] = azure_api.endpoint
    token = json.dumps({"accessToken": "from-az", "expires_on": int(time.time()) + 3600})
    (tmp_path / "az").write_text(f"#!/bin/sh\nif [ $2 = show ]; then echo {SUBSCRIPTION}; else echo '{token}'; fi\n")
    (tmp_path / "az").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    for name in ("CLIENT_SECRET", "SUBSCRIPTION_ID", "USE_CLI"):
        monkeypatch.delenv(f"ARM_{name}")
    given = asked(account())
    assert (given["ARM_USE_CLI"], given["ARM_SUBSCRIPTION_ID"], azure_api.logins) == ("true", SUBSCRIPTION, [])


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("ARM_CLIENT_SECRET", "", "no credentials for Azure"),
        ("ARM_CLIENT_SECRET", "another", "Cannot log in to Azure.\n.*Invalid client secret"),
        ("ARM_TENANT_ID", "a/b", "Cannot log in to Azure"),
        ("ARM_SUBSCRIPTION_ID", "", "No subscription"),
        ("ARM_CLIENT_CERTIFICATE_PATH", "/no/such.pfx", "Cannot read /no/such.pfx"),
        ("ARM_ENVIRONMENT", "moon", "Write public"),
        ("SSL_CERT_FILE", "/no/such.pem", "Correct SSL_CERT_FILE"),
    ],
)
def test_a_wrong_login_is_explained(account, monkeypatch, name, value, complaint):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=complaint):
        asked(account())


def test_a_list_has_all_its_pages_whatever_passing_trouble(account, azure_api):
    names = [azure_api.add(f"{GROUP}/providers/Microsoft.Compute/disks/d{number}")["name"] for number in range(5)]
    azure_api.outages = [429, 503]
    assert [item["name"] for item in asyncio.run(account().all(f"{GROUP}/resources", "1"))] == names


def test_failing_to_see_is_not_absence(account, azure_api):
    assert asyncio.run(account().get(f"{GROUP}2", "1")) is None
    with pytest.raises(InputError, match="does not know this subscription"):
        asyncio.run(account().get(f"/subscriptions/{TENANT}/resourceGroups/yours", "1"))
    for outages, complaint in (([403], "permissions in docs/aks.md"), ([500] * 4, "Outage")):
        azure_api.outages = outages
        with pytest.raises(KubewrightError, match=complaint):
            asyncio.run(account().get(GROUP, "1"))
    azure_api.close()
    with pytest.raises(KubewrightError, match="does not answer at localhost"):
        asyncio.run(account().get(GROUP, "1"))
