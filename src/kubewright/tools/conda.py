"""Programs from conda-forge. rattler checks each package against the channel's checksum."""

from collections.abc import Sequence
from pathlib import Path

from kubewright.errors import KubewrightError

_SUBDIRS = {
    "linux-amd64": "linux-64",
    "linux-arm64": "linux-aarch64",
    "macos-amd64": "osx-64",
    "macos-arm64": "osx-arm64",
}
# What is taken for granted of a machine that is not this one.
_SYSTEMS = {"linux": {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"}, "macos": {"__unix": "0", "__osx": "13"}}


async def install(
    packages: Sequence[str], prefix: Path, cache: Path, *, fix: str, other_platform: str | None = None
) -> None:
    import rattler  # Slow to load, and only a first `prepare` needs it.
    from rattler import exceptions

    try:
        gateway = rattler.Gateway(cache_dir=cache / "index")
        subdir = rattler.Subdir.current()
        machine = [item.into_generic() for item in rattler.VirtualPackage.detect()]
        if other_platform:
            subdir = rattler.Subdir(_SUBDIRS[other_platform])
            machine = [
                rattler.GenericVirtualPackage(
                    rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
                )
                for name, version in _SYSTEMS[other_platform.partition("-")[0]].items()
            ]
        records = await rattler.solve(["conda-forge"], packages, gateway, [subdir, "noarch"], virtual_packages=machine)
        await rattler.install(records, prefix, cache_dir=cache / "packages", platform=subdir, show_progress=False)
    except exceptions.SolverError as error:
        raise KubewrightError(f"conda-forge lacks {' or '.join(packages)}.", cause=str(error), fix=fix) from None
    except (exceptions.GatewayError, exceptions.FetchRepoDataError, exceptions.InstallerError) as error:
        raise KubewrightError("Cannot download from conda-forge.", cause=str(error), fix="Check the network.") from None
