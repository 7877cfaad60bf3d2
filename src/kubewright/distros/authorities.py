"""Certificate authorities, and the administrator's certificate."""

import secrets
import string
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from kubewright.distros.base import Credentials


def generate(common_names: Mapping[str, str]) -> dict[str, str]:
    """For each name, the secrets NAME.crt and NAME.key."""
    made: dict[str, str] = {}
    for name, common_name in common_names.items():
        key = new_key()
        subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])
        builder = _builder(subject, subject, key, days=3650, is_authority=True)
        made |= {f"{name}.crt": _signed(builder, key), f"{name}.key": pem(key)}
    return made


def admin(stored: Mapping[str, str], *, signer: str, group: str) -> Credentials:
    """A new certificate, good for a year. Its group has its rights through RBAC, so they can be taken away."""
    authority = x509.load_pem_x509_certificate(stored[f"{signer}.crt"].encode())
    authority_key = serialization.load_pem_private_key(stored[f"{signer}.key"].encode(), password=None)
    assert isinstance(authority_key, ec.EllipticCurvePrivateKey)
    organization = x509.NameAttribute(NameOID.ORGANIZATION_NAME, group)
    subject = x509.Name([organization, x509.NameAttribute(NameOID.COMMON_NAME, "kubewright-admin")])
    key = new_key()
    builder = (
        _builder(subject, authority.subject, key, days=365, is_authority=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key()), critical=False)
    )
    return Credentials(stored["ca.crt"], _signed(builder, authority_key), pem(key))


def new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _builder(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey, *, days: int, is_authority: bool
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=is_authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(hours=1))  # The hosts' clocks may be behind this one.
        .not_valid_after(now + timedelta(days=days))
        .add_extension(x509.BasicConstraints(ca=is_authority, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _signed(builder: x509.CertificateBuilder, key: ec.EllipticCurvePrivateKey) -> str:
    return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


def pem(key: ec.EllipticCurvePrivateKey) -> str:
    form = serialization.PrivateFormat.TraditionalOpenSSL
    return key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()


def bootstrap_token() -> str:
    token = "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(22))
    return f"{token[:6]}.{token[6:]}"
