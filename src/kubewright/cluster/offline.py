"""What a run looks up in the bundle, where it would otherwise ask upstream, and what it demands of the bundle."""

import itertools
import ssl
from collections.abc import Iterable, Iterator

from kubewright.addons import images
from kubewright.addons.building import Built
from kubewright.airgap.contents import MAKE_ANOTHER, Contents
from kubewright.cluster.workspace import Workspace
from kubewright.distros import flannel, own_images
from kubewright.errors import InputError, RefusedError
from kubewright.hosts import way_out
from kubewright.spec.install_keys import BundleSettings, full_image_name
from kubewright.spec.model import ClusterSpec
from kubewright.spec.secrets import SecretReader
from kubewright.spec.wiring import wiring_of
from kubewright.tools import lookups
from kubewright.tools.upstream import Release


def authority_of(spec: ClusterSpec, reader: SecretReader) -> str | None:
    if (secret := spec.kubernetes.install.authority) is None:
        return None
    text = reader.read(secret)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, TypeError, ValueError):
        text = ""
    if not text or "PRIVATE KEY" in text:
        what = f"kubernetes.install.authority: {reader.source(secret)} is not a certificate alone."
        raise InputError(what, fix="Give the authority's certificate in PEM, without its key.")
    return text


async def looked_up(
    workspace: Workspace, spec: ClusterSpec, release: Release, architectures: set[str], *, strict: bool = True
) -> Release:
    """With its exact version and its checksums."""
    if bundle := await workspace.checked_bundle():
        return bundle.contents.complete(release, sorted(architectures) if strict else bundle.contents.architectures)
    mirror = spec.kubernetes.install.mirror
    authority = authority_of(spec, workspace.reader)
    return await lookups.complete(release, architectures, mirror, strict=strict, authority=authority)


def facts_script(spec: ClusterSpec | None) -> str:
    if not (spec and spec.kubernetes.install.bundle):
        return ""
    sections = {
        "installed": way_out.about_sent("installed_things"),
        "sent_files": "sent_files",
        "held_images": own_images.store(spec).listing(),
    }
    return "".join(f"section {name}\n{script}\n" for name, script in sections.items())


def settings_of(spec: ClusterSpec) -> BundleSettings:
    return spec.kubernetes.install.bundle or BundleSettings(file="unnamed")


def wanted_images(spec: ClusterSpec, builts: Iterable[Built]) -> dict[str, str]:
    """Beside the distribution's own. Each with what asks for it."""
    settings = settings_of(spec)
    wanted = {full_image_name(text) or text: "kubernetes.install.bundle.images" for text in settings.images}
    if spec.kubernetes.distribution == "kubeadm" and wiring_of(spec).has_built_in_flannel:
        wanted |= dict.fromkeys((flannel.IMAGE, flannel.PLUGIN_IMAGE), "the pod network")
    wanted |= {name: built.bundle.called for built in builts for name in images.images_of(built)}
    return {name: user for name, user in sorted(wanted.items()) if not settings.leaves_out(name)}


def lacks(bundle: Contents, spec: ClusterSpec, builts: Iterable[Built]) -> Iterator[RefusedError]:
    releases = [release for release in bundle.releases if release.distribution == spec.kubernetes.distribution]
    if releases and bundle.image_settings != own_images.settings(spec):
        yield RefusedError("The bundle has other images than those that kubernetes.config names.", fix=MAKE_ANOTHER)
    for release, architecture in itertools.product(releases, bundle.architectures):
        own = {image.name for image in bundle.images if image.kubernetes == release.kubernetes}
        for archive in own_images.archives(spec, release, architecture):
            if (name := archive.path.rpartition("/")[2]) not in own:
                yield RefusedError(f"The bundle lacks {name} of {release.kubernetes}.", fix=MAKE_ANOTHER)
    held = {image.name for image in bundle.images}
    if missing := [f"{name}, for {user}" for name, user in wanted_images(spec, builts).items() if name not in held]:
        fix = f"{MAKE_ANOTHER} If that lacks them too, list them in kubernetes.install.bundle.images."
        yield RefusedError("The bundle lacks these images:", cause="\n".join(missing), fix=fix)


def warnings(spec: ClusterSpec, builts: Iterable[Built]) -> Iterator[str]:
    for built in builts:
        for name in sorted(x for x in images.always_pulled(built) if not settings_of(spec).leaves_out(x)):
            yield (
                f"Pods of {built.bundle.called} ask the registry for {name} even where a bundle has brought it. "
                "Set their imagePullPolicy to IfNotPresent."
            )
