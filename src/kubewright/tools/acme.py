"""Gets a certificate from an ACME authority, by DNS challenges. All of it blocks."""

import contextlib
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from kubewright.errors import KubewrightError

_PATIENCE = timedelta(minutes=5)


def new_key() -> str:
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return ec.generate_private_key(ec.SECP256R1()).private_bytes(*form).decode()


class Authority:
    """Its library is slow to load, so only an order loads it."""

    def __init__(self, directory: str, account_key: str) -> None:
        self._directory, self._account_key = directory, account_key
        self._client: Any = None
        self._order: Any = None
        self._challenges: list[Any] = []

    def order(self, names: Sequence[str], key: str, email: str | None) -> dict[str, list[str]]:
        """The TXT records that have to be there before `finish`. None for a name that was proven lately."""
        from acme import challenges, client, crypto_util, errors, messages
        from josepy import jwa, jwk

        with self._explained():
            network = client.ClientNetwork(
                jwk.JWKEC.load(self._account_key.encode()), alg=jwa.ES256, user_agent="kubewright"
            )
            self._client = client.ClientV2(client.ClientV2.get_directory(self._directory, network), network)
            account = messages.NewRegistration.from_data(email=email, terms_of_service_agreed=True)
            try:
                self._client.new_account(account)
            except errors.ConflictError as known:
                self._client.query_registration(messages.RegistrationResource(uri=known.location, body=account))
            self._order = self._client.new_order(crypto_util.make_csr(key.encode(), list(names)))
        texts: dict[str, list[str]] = {}
        for proof in (x.body for x in self._order.authorizations if x.body.status != messages.STATUS_VALID):
            challenge = next((x for x in proof.challenges if isinstance(x.chall, challenges.DNS01)), None)
            if challenge is None:
                raise KubewrightError(f"{self._directory} offers no DNS challenge.", fix="Use another directory.")
            texts.setdefault(challenge.validation_domain_name(proof.identifier.value), []).append(
                challenge.validation(network.key)
            )
            self._challenges.append(challenge)
        return texts

    def finish(self) -> str:
        """The certificate and its chain, in PEM."""
        with self._explained():
            for challenge in self._challenges:
                self._client.answer_challenge(challenge, challenge.response(self._client.net.key))
            return str(self._client.poll_and_finalize(self._order, datetime.now() + _PATIENCE).fullchain_pem)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        from acme import errors

        try:
            yield
        except (errors.Error, OSError, ValueError) as error:
            failed = error.failed_authzrs if isinstance(error, errors.ValidationError) else []
            said = [str(x.error) for proof in failed for x in proof.body.challenges if x.error]
            raise KubewrightError(
                f"{self._directory} gave no certificate.",
                cause="\n".join(said) or str(error) or type(error).__name__,
                fix="The zone has to be public, and the domain delegated to it. Then run apply again.",
            ) from None
