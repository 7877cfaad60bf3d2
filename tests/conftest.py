import asyncio
import gc
import os
import sys
from pathlib import Path

import pytest
from hypothesis import Phase, settings

from kubewright.airgap.pulling import CRANE
from kubewright.tofu import programs as tofu
from kubewright.tools import programs
from tests.rig import build, isolation, linters

pytest_plugins = [
    "tests.rig.air_gap",
    "tests.rig.buckets",
    "tests.rig.aws",
    "tests.rig.charts",
    "tests.rig.eks",
    "tests.rig.fixtures",
    "tests.rig.google.fixtures",
    "tests.rig.k3s.fixtures",
    "tests.rig.kube_api",
    "tests.rig.azure.fixtures",
    "tests.rig.hetzner.fixtures",
    "tests.rig.dns.fixtures",
    "tests.rig.imports",
]

gc.set_threshold(50_000)  # As the command does.

# Shrinking a failure can take minutes, and a seeded one repeats as it is.
phases = (Phase.explicit, Phase.generate)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60, phases=phases)
settings.load_profile("seeded")


# Before HOME changes, which it does for each test.
os.environ["XDG_CACHE_HOME"] = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
# No cloud's library asks a metadata address, whichever fixtures a test has. Google's reads these when it is imported.
os.environ |= {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AZURE_POD_IDENTITY_AUTHORITY_HOST": "http://127.0.0.1:9",
    "GCE_METADATA_HOST": "127.0.0.1:9",
    "GCE_METADATA_IP": "127.0.0.1:9",
    "NO_GCE_CHECK": "true",
}


def pytest_itemcollected(item):
    if "site" in getattr(item, "fixturenames", ()):
        item.add_marker("real_hosts")


def pytest_collection_finish(session):
    """Downloads come first. After them the tests have no way out."""
    if session.config.option.collectonly:
        return
    gc.freeze()  # Or each full search for garbage goes through every library that was loaded.
    wanted = {name for item in session.items for name in getattr(item, "fixturenames", ())}
    if "site" in wanted:
        build.everything(
            installs="installed" in wanted,
            older_release="older_release" in wanted,
            cloud_image=bool(wanted & {"hetzner_project", "aws_project", "google_project"}),
        )
    elif "helm" in wanted:
        asyncio.run(programs.fetch())
    clouds = {"aws": {"aws"}, "google": {"google", "compute"}, "azurerm": {"azure", "azure_compute"}}
    for provider, fixtures in clouds.items():
        if fixtures & wanted:
            asyncio.run(tofu.fetch(provider))
    if "crane" in wanted:
        asyncio.run(programs.fetch(CRANE))
    if "actionlint" in wanted:
        asyncio.run(programs.fetch(linters.PINS))
    if sys.platform == "linux":
        isolation.isolate()


@pytest.fixture(scope="session")
def actionlint():
    return linters.actionlint


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test sees the real ~/.ssh or ~/.kube."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(folder))
    return folder
