"""The steps that bring a host what it needs from the bundle, before the steps that use it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from urllib.parse import unquote

from kubewright.airgap.contents import MAKE_ANOTHER, Contents, Image
from kubewright.cluster.acting.basic import OnHost
from kubewright.cluster.acting.sending import SendFiles, SendImages
from kubewright.cluster.planning import components
from kubewright.cluster.planning.scene import Scene, Stage
from kubewright.cluster.workspace import Workspace
from kubewright.distros import own_images
from kubewright.engine.steps import Step, in_turn
from kubewright.errors import RefusedError, combined
from kubewright.hosts import way_out
from kubewright.hosts.batch import Batch, Component
from kubewright.hosts.facts import Owner
from kubewright.providers.base import machine_step
from kubewright.spec.nodes import Node
from kubewright.wording import in_a_row

Steps = Iterator[Step[Workspace]]


def supplied(scene: Scene, steps: Sequence[Step[Workspace]]) -> Steps:
    """Those steps, each after what it takes from the bundle. `images:<node>` comes once the node's runtime is up."""
    if scene.bundle is None:
        yield from steps
        return
    users = {x.id: (x.node, x.action.batch.components) for x in steps if isinstance(x.action, OnHost)}
    users = {name: use for name, use in users.items() if any(x.downloads or x.packages for x in use[1])}
    hosts = [
        _Host(scene, scene.bundle, node, [x for name, used in users.values() if name == node.name for x in used])
        for node in scene.nodes
    ]
    _refuse_lacks(scene, hosts)
    for host in hosts:
        name = host.node.name
        yield from (replace(x, needs=(machine_step(name),)) for x in host.file_steps(f"supply:{name}"))
        earlier = (machine_step(name), f"supply:{name}", f"install:{name}", f"configure:{name}")
        yield from (replace(x, needs=earlier) for x in host.image_steps(f"images:{name}"))
    yield from (replace(x, needs=(*x.needs, f"supply:{x.node}")) if x.id in users else x for x in steps)


def for_upgrade(scene: Scene, nodes: Sequence[Node]) -> Stage:
    """`scene` has the release that they move to."""
    if scene.bundle is None:
        return ()
    hosts, version = [], scene.record.release.kubernetes
    for node in nodes:
        software = components.software(scene.layout, node, scene.machines[node.name], scene.distribution)
        changed = components.faults(software, scene.seen.facts.get(node.name))
        hosts.append(_Host(scene, scene.bundle, node, [x for x in software if x.downloads and x.name in changed]))
    _refuse_lacks(scene, hosts)
    return tuple(
        step
        for x in hosts
        for step in in_turn(
            [*x.file_steps(f"supply:{version}:{x.node.name}"), *x.image_steps(f"images:{version}:{x.node.name}")]
        )
    )


def tidying(scene: Scene, *, has_upgraded: bool) -> Stage:
    """After any upgrade, since until then a node may have to go back to what it ran."""
    if scene.bundle is None:
        return ()
    hosts = (_Host(scene, scene.bundle, node, []) for node in scene.kubernetes_nodes)
    return tuple(host.tidy_step() for host in hosts if has_upgraded or host.has_leftovers)


def _refuse_lacks(scene: Scene, hosts: Iterable["_Host"]) -> None:
    if lacks := {str(error): error for host in hosts for error in host.lacks()}:
        raise combined(f"Nothing was changed in {scene.record.name}.", list(lacks.values()))


@dataclass(frozen=True)
class _Host:
    scene: Scene
    bundle: Contents
    node: Node
    coming: Sequence[Component]  # Those that the plan applies to it.

    @property
    def _machine(self) -> components.Machine:
        return self.scene.machines[self.node.name]

    @property
    def _owner(self) -> Owner:
        return Owner(self.scene.record.id, self.scene.record.name, self.node.name)

    def _seen(self, section: str) -> set[str]:
        facts = self.scene.seen.facts.get(self.node.name)
        return set(facts.sections.get(section, "").split()) if facts else set()

    @property
    def _downloads(self) -> list[str]:
        return [path for component in self.coming for path in component.downloads]

    @property
    def _packages(self) -> set[str]:
        pairs = (pair.partition(":") for component in self.coming for pair in component.packages)
        return {package for program, _, package in pairs if (program or f":{package}") not in self._machine.installed}

    @property
    def _repository(self) -> dict[str, str]:
        found = self.bundle.packages_for(self._machine.system, self._machine.architecture)
        return {f"{way_out.PACKAGES}/{name}": checksum for name, checksum in found.files.items()} if found else {}

    @property
    def _images(self) -> list[Image]:
        if self.node.is_balancer:
            return []
        version, architecture = self.scene.record.release.kubernetes, self._machine.architecture
        return self.bundle.images_for(version, architecture, is_control_plane=self.node.is_control_plane)

    @property
    def _is_member(self) -> bool:
        return self.scene.record.nodes[self.node.name].joined

    def lacks(self) -> Iterator[RefusedError]:
        machine, name, packages = self._machine, self.node.name, self._packages
        if not machine.system:
            return  # It does not run yet. It is judged once it does, before anything is put on it.
        if self._downloads or not (self._is_member or self.node.is_balancer):
            yield from self.bundle.lacks_of(self.scene.record.release, machine.architecture, self._downloads)
        found = self.bundle.packages_for(machine.system, machine.architecture)
        if packages and machine.is_immutable:
            what = f"{name} lacks {', '.join(sorted(packages))}, and its read-only system takes none from a bundle."
            yield RefusedError(what, fix="Put them into its image.")
        elif packages and found is None:
            what = f"The bundle lacks packages for {machine.system} on {machine.architecture}."
            fix = f"Add an image of that system to kubernetes.install.bundle.systems. {MAKE_ANOTHER}"
            yield RefusedError(what, cause=f"{name} needs {', '.join(sorted(packages))}.", fix=fix)
        elif found and (missing := sorted(packages - set(found.names))):
            yield RefusedError(f"The bundle lacks {', '.join(missing)} for {machine.system}.", fix=MAKE_ANOTHER)

    def file_steps(self, step_id: str) -> Steps:
        if self._downloads or self._packages:
            known = self.bundle.checksums
            files = {unquote(path): known[path] for path in self._downloads if path in known}
            action = SendFiles(
                self.scene.target(self.node.name), self._owner, (self._repository if self._packages else {}) | files
            )
            title, reason = "send programs and packages from the bundle", "it downloads nothing itself"
            yield Step(id=step_id, node=self.node.name, title=title, reason=reason, action=action)

    def image_steps(self, step_id: str) -> Steps:
        # One that is to join may be wiped or made anew earlier in the plan.
        held = self._seen("held_images") if self._is_member or not self.scene.layout.spec.kubernetes.starts else set()
        if missing := [image for image in self._images if image.checksum not in held]:
            store = own_images.store(self.scene.layout.spec)
            names = sorted(image.name for image in missing)
            reason = f"it lacks {in_a_row(names, 1)}"
            yield Step(
                id=step_id,
                node=self.node.name,
                title="send images from the bundle",
                reason=reason if self._is_member else "it is to join",
                action=SendImages(self.scene.target(self.node.name), self._owner, store, tuple(self._images)),
            )

    @property
    def _lasting_files(self) -> set[str]:
        own = (x for x in self.bundle.releases if x.kubernetes == self.scene.record.release.kubernetes)
        return {*self._repository, *(unquote(path) for release in own for path in release.checksums)}

    @property
    def has_leftovers(self) -> bool:
        images = self._seen("held_images") - {image.checksum for image in self._images}
        return bool(images or self._seen("sent_files") - self._lasting_files)

    def tidy_step(self) -> Step[Workspace]:
        images = own_images.store(self.scene.layout.spec).keeping_only(image.checksum for image in self._images)
        files = way_out.about_sent("keep_only_files", *sorted(self._lasting_files))
        return Step(
            id=f"tidy:{self.node.name}",
            node=self.node.name,
            title="let go of older files and images",
            reason="the bundle has others",
            action=self.scene.on_host(self.node.name, Batch(f"{images}\n{files}")),
        )
