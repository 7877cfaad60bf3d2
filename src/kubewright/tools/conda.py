"""Programs from conda-forge. rattler checks each package against the channel's checksum."""

from collections.abc import Sequence
from pathlib import Path

from kubewright.errors import KubewrightError


async def install(packages: Sequence[str], prefix: Path, cache: Path, *, fix: str) -> None:
    import rattler  # Slow to load, and only a first `prepare` needs it.
    from rattler import exceptions

    try:
        gateway = rattler.Gateway(cache_dir=cache / "index")
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], packages, gateway, virtual_packages=machine)
        await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)
    except exceptions.SolverError as error:
        raise KubewrightError(f"conda-forge lacks {' or '.join(packages)}.", cause=str(error), fix=fix) from None
    except (exceptions.GatewayError, exceptions.FetchRepoDataError, exceptions.InstallerError) as error:
        raise KubewrightError("Cannot download from conda-forge.", cause=str(error), fix="Check the network.") from None
