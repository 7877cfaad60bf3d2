from kubewright.digests import digest_of


def test_what_users_resources_are_labelled_with_stays():
    assert digest_of({"b": [1, None], "a": "é"})[:16] == "8920de3941419361"
