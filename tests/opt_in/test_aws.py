"""The real AWS. It makes three small instances and a balancer, for about twenty minutes, and that costs money.

AWS_REGION=... .venv/bin/pytest --noconftest tests/opt_in/test_aws.py
"""

import os

import pytest

from tests.opt_in.life import made_grown_and_destroyed


@pytest.mark.parametrize(("distribution", "image"), [("kubeadm", "debian-13"), ("rke2", "sle-micro-61")])
def test_a_cluster_is_made_grows_and_goes(tmp_path, distribution, image):
    provider = {"type": "aws", "region": os.environ["AWS_REGION"]}
    made_grown_and_destroyed(tmp_path, distribution, provider, {"machine": "t3.medium", "image": image})
