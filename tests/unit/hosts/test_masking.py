import base64

import pytest

from kubewright.hosts.keys import generate_key
from kubewright.masking import Masker, printable


def knowing(*secrets):
    masker = Masker()
    masker.learn(*secrets)
    return masker


@pytest.mark.parametrize("before", ["", "u:", "us:", "use:"])
def test_f03_a_secret_is_hidden_within_longer_base64(before):
    encoded = base64.b64encode(f"{before}MARKER-0123456789\n".encode()).decode()
    start, _, end = knowing("MARKER-0123456789").mask(encoded).partition("<hidden>")
    assert len(start) <= 8
    assert len(end) <= 4


def test_f03_a_secret_that_holds_another_is_hidden_whole():
    assert knowing("abc", "abc.def", "").mask("token abc.def") == "token <hidden>"


def test_f03_unknown_private_keys_are_hidden_whole_cut_off_or_encoded():
    key = generate_key().strip()
    for text in (key, key[:100], base64.b64encode(key.encode()).decode()):
        assert Masker().mask(f"key: {text}") == "key: <hidden>"


def test_f03_one_line_of_a_known_key_is_hidden():
    key = generate_key()
    assert knowing(key).mask(f"bad line: {key.splitlines()[3]}") == "bad line: <hidden>"


def test_f03_only_the_password_of_a_url_is_hidden():
    text = "http://me:p@ss@proxy.example.com:3128 https://example.com:5000/image@sha256"
    assert Masker().mask(text) == text.replace("p@ss", "<hidden>")


def test_control_characters_are_spelt_out():
    assert printable("\x1b[2J\r\u202eé\t\n") == "\\x1b[2J\\r\\u202eé\t\n"
