import asyncio

import pytest

from kubewright.store.store import Store
from tests.simulated.aws.cloud import AwsCloud


@pytest.fixture
def cloud(aws, tmp_path):
    """Makes a cluster's world from its file."""
    with asyncio.Runner() as runner:
        yield lambda document: AwsCloud(document, simulator=aws, runner=runner, store=Store(tmp_path, document["name"]))
