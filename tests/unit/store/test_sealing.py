import json

import pytest

from kubewright.errors import KubewrightError, RefusedError
from kubewright.store.sealing import WrongPassphraseError, salt_of, seal, unseal


@pytest.mark.parametrize("data", [b"", b"MARKER\xff"])
def test_equal_inputs_give_equal_text_that_opens_again(data):
    sealed = seal(data, "caf\u00e9", "s\u00e4lt", "keys")
    assert sealed == seal(data, "cafe\u0301", "s\u00e4lt", "keys") != seal(data, "caf\u00e9", "other", "keys")
    assert sealed.isascii() and b"MARKER" not in sealed
    assert (unseal(sealed, "cafe\u0301", "keys"), salt_of(sealed), salt_of(data)) == (data, "s\u00e4lt", None)


@pytest.mark.parametrize(("passphrase", "purpose"), [("wrong", "keys"), ("right", "other")])
def test_it_opens_only_with_its_passphrase_and_purpose(passphrase, purpose):
    with pytest.raises(WrongPassphraseError):
        unseal(seal(b"data", "right", "salt", "keys"), passphrase, purpose)


@pytest.mark.parametrize(
    ("change", "kind"),
    [({"cost": 60}, KubewrightError), ({"sealed": "a"}, KubewrightError), ({"format": 99}, RefusedError)],
)
def test_a_damaged_or_newer_envelope_is_named(change, kind):
    fields = json.loads(seal(b"data", "right", "salt", "keys")) | change
    with pytest.raises(KubewrightError) as raised:
        unseal(json.dumps(fields).encode(), "right", "keys")
    assert type(raised.value) is kind
