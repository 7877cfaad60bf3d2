"""Runs Helm, apart from any set-up that the user has for their own."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from kubewright import files
from kubewright.addons import objects
from kubewright.addons.kube import Kube
from kubewright.addons.objects import Object, dig
from kubewright.errors import KubewrightError
from kubewright.spec.chart_values import Values
from kubewright.spec.writing import to_yaml
from kubewright.tools import process, programs


@dataclass(frozen=True)
class Rendered:
    crds: list[Object] = field(default_factory=list)  # Those of its crds/ folder, which Helm would never update.
    objects: list[Object] = field(default_factory=list)
    hooks: list[Object] = field(default_factory=list)


@contextlib.contextmanager
def workbench() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="kubewright-") as private:
        yield Path(private)


async def run(bench: Path, *words: str | Path, kube: Kube | None = None, timeout: float = 300) -> str:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("HELM_")}
    own = {
        "HELM_CACHE_HOME": bench / "cache",
        "HELM_DATA_HOME": bench / "data",
        "HELM_REPOSITORY_CONFIG": bench / "repositories.yaml",
        "KUBECACHEDIR": bench / "discovery",
        "KUBECONFIG": kube.kubeconfig if kube else bench / "no-cluster",
    }
    environment = inherited | {name: str(path) for name, path in own.items()}
    try:
        return await process.run(programs.folder() / "helm", *words, timeout=timeout, environment=environment)
    except KubewrightError as error:
        lines = (line for line in error.cause.splitlines() if line and not line.startswith(("level=", "Use --debug")))
        raise KubewrightError(f"helm {words[0]} failed.", cause="\n".join(lines) or error.what) from None


@dataclass(frozen=True, kw_only=True)
class Installation:
    name: str
    namespace: str
    chart: bytes = field(repr=False)
    values: Values = field(repr=False)

    def _words(self, bench: Path) -> list[str]:
        (bench / "chart.tgz").write_bytes(self.chart)
        files.write(bench / "values.yaml", to_yaml(self.values))
        return [self.name, f"{bench}/chart.tgz", f"--namespace={self.namespace}", f"--values={bench}/values.yaml"]

    async def render(self, kube: Kube | None, kubernetes: str, *, is_upgrade: bool) -> Rendered:
        flags = ["--include-crds", "--skip-tests", f"--kube-version={kubernetes}", *["--is-upgrade"] * is_upgrade]
        flags += [f"--api-versions={','.join(kube.api_versions())}"] if kube else []
        # With these the chart's lookups find what they will when it is installed. Who owns what is judged later.
        live = ["--dry-run=server", "--take-ownership"] * bool(kube)
        with workbench() as bench:
            try:
                text = await run(bench, "template", *self._words(bench), *flags, *live, kube=kube)
            except KubewrightError as error:
                if "no matches for kind" not in error.cause:  # Its CRDs may be among its own.
                    raise
                text = await run(bench, "template", *self._words(bench), *flags)
        rendered = Rendered()
        for path, item in objects.by_template(text, f"The chart of {self.name}"):
            if "/crds/" in path and "/templates/" not in path:
                rendered.crds.append(item)
            else:
                is_hook = dig(item, "metadata", "annotations", "helm.sh/hook")
                (rendered.hooks if is_hook else rendered.objects).append(item)
        return rendered

    async def install(self, kube: Kube, timeout: int, *, takes_over: bool) -> None:
        """Helm waits only for hooks. kubewright waits for the rest, and can then say what stands in the way."""
        flags = ["--install", "--reset-values", "--skip-crds", "--server-side=true", "--force-conflicts"]
        flags += [f"--timeout={timeout}s", *["--take-ownership"] * takes_over]
        with workbench() as bench:
            await run(bench, "upgrade", *self._words(bench), *flags, kube=kube, timeout=3 * timeout + 120)


async def uninstall(kube: Kube, name: str, namespace: str, timeout: int) -> None:
    flags = [f"--namespace={namespace}", "--ignore-not-found", f"--timeout={timeout}s"]
    with workbench() as bench:
        await run(bench, "uninstall", name, *flags, kube=kube, timeout=3 * timeout + 120)
