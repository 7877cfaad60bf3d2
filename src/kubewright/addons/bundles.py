"""What the file asks to have installed. Add-ons and workloads take one form here, and are alike from here on."""

from dataclasses import dataclass, field, replace

from kubewright.addons.objects import Object
from kubewright.spec.addons import surroundings_of
from kubewright.spec.base import Secret
from kubewright.spec.catalogue.entry import Addon, Chart, Installable, ServiceAddress, Surroundings
from kubewright.spec.chart_values import Values, merge, nested
from kubewright.spec.model import ClusterSpec
from kubewright.spec.workload_keys import Workload


@dataclass(frozen=True, kw_only=True)
class Bundle:
    name: str
    namespace: str
    timeout: int
    chart: Chart | None = None  # With no repository, its name is a folder.
    urls: tuple[str | Secret, ...] = ()
    version: str = ""
    is_default_version: bool = False  # Then one that is installed stays.
    values: Values = field(default_factory=dict)
    prerequisites: tuple[Object, ...] = ()
    companions: tuple[Object, ...] = ()
    needs: tuple[str, ...] = ()
    is_foundation: bool = False  # No node is ready without it.
    workload: Workload | None = None  # None for an add-on.

    @property
    def called(self) -> str:
        return f"the {'workload' if self.workload else 'add-on'} {self.name}"


def bundles_of(spec: ClusterSpec, ingress_address: ServiceAddress | None = None) -> list[Bundle]:
    cluster = replace(surroundings_of(spec), ingress_address=ingress_address)
    addons = [_of_addon(addon, cluster) for addon in cluster.addons.values()]
    return [*addons, *(_of_workload(name, item) for name, item in sorted((spec.workloads or {}).items()))]


def warnings_of(spec: ClusterSpec) -> list[str]:
    cluster = surroundings_of(spec)
    return [warning for addon in cluster.addons.values() for warning in addon.warnings(cluster)]


def _values(defaults: Values, settings: Installable) -> Values:
    return merge(defaults, settings.values, *(nested(path, secret) for path, secret in settings.secret_values.items()))


def _of_addon(addon: Addon, cluster: Surroundings) -> Bundle:
    source = addon.source(cluster)
    bundle = Bundle(
        name=addon.name,
        namespace=addon.installed_in(),
        timeout=addon.timeout,
        version=addon.version or source.version,
        is_default_version=addon.version is None,
        prerequisites=tuple(addon.prerequisites(cluster)),
        companions=tuple(addon.companions(cluster)),
        needs=tuple(sorted({*addon.needs(cluster), *addon.after} & cluster.addons.keys())),
        is_foundation=addon.role in ("network", "cloud-controller"),
    )
    if not isinstance(source, Chart):
        return replace(bundle, urls=source.urls)
    chart = replace(source, repository=addon.repository or source.repository)
    return replace(bundle, chart=chart, values=_values(addon.derive(cluster), addon))


def _of_workload(name: str, workload: Workload) -> Bundle:
    repository = workload.repository or ""
    chart = workload.chart or ""
    if chart.startswith("oci://"):
        repository, _, chart = chart.rstrip("/").rpartition("/")
    return Bundle(
        name=name,
        namespace=workload.namespace or "default",
        timeout=workload.timeout,
        chart=Chart(chart, repository, workload.version or "") if chart else None,
        version=workload.version or "",
        values=_values({}, workload),
        needs=workload.needs,
        workload=workload,
    )
