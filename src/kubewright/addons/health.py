"""Whether an object does its work yet, by its own status."""

from kubewright.addons.objects import CRD, JOB, Object, Ref, dig

_WORKLOADS = {("apps", kind) for kind in ("Deployment", "StatefulSet", "DaemonSet")}
_PROOFS = {CRD: "Established", ("apiregistration.k8s.io", "APIService"): "Available", JOB: "Complete"}


def is_watched(ref: Ref) -> bool:
    return ref.is_custom or ref.type in {*_WORKLOADS, *_PROOFS, ("", "Pod"), ("", "Service")}


def condition(item: Object, name: str) -> Object:
    conditions = dig(item, "status", "conditions")
    return next((x for x in conditions if dig(x, "type") == name), {}) if isinstance(conditions, list) else {}


def has_failed(item: Object) -> bool:
    """For good, so that waiting is of no use."""
    kind = Ref.of(item).type
    if kind == JOB:
        return condition(item, "Failed").get("status") == "True"
    return kind == ("", "Pod") and dig(item, "status", "phase") == "Failed"


def complaint(item: Object) -> str | None:
    kind = Ref.of(item).type
    status = item.get("status") or {}
    if kind in _WORKLOADS:
        return _of_workload(item, status)
    if kind == ("", "Service"):
        # Either an address or a host name will do.
        lacks_address = dig(item, "spec", "type") == "LoadBalancer" and not dig(status, "loadBalancer", "ingress")
        return "has no address from a load balancer" if lacks_address else None
    if kind == ("", "Pod"):
        is_well = status.get("phase") == "Succeeded" or condition(item, "Ready").get("status") == "True"
        return None if is_well else pod_state(item)
    if has_failed(item):
        return f"has failed: {condition(item, 'Failed').get('message', '')}"
    name = _PROOFS.get(kind, "Ready")
    found = condition(item, name)
    # A kind that reports no readiness is taken as it is.
    if found.get("status") == "True" or dig(item, "spec", "suspend") or not (found or kind in _PROOFS):
        return None
    return f"is not {name.lower()}" + f": {found.get('message')}" * bool(found.get("message"))


def _of_workload(item: Object, status: Object) -> str | None:
    if status.get("observedGeneration", 0) < item["metadata"].get("generation", 0):
        return "has not been taken up yet"
    spec = item["spec"]
    strategy = item["spec"].get("updateStrategy", {})
    if item["kind"] == "DaemonSet":
        keys = ("desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable", "desiredNumberScheduled")
        wanted, updated, ready, present = (status.get(key, 0) for key in keys)
    else:
        wanted = spec.get("replicas", 1)
        updated, ready, present = (status.get(key, 0) for key in ("updatedReplicas", "availableReplicas", "replicas"))
    is_by_hand = strategy.get("type") == "OnDelete" or spec.get("paused") or dig(strategy, "rollingUpdate", "partition")
    if ready < wanted:
        return f"has {ready} of {wanted} pods ready"
    return None if is_by_hand or (updated >= wanted and present <= updated) else "still runs its old pods"


def containers(pod: Object) -> list[Object]:
    return [x for key in ("initContainerStatuses", "containerStatuses") for x in dig(pod, "status", key) or ()]


def pod_state(pod: Object) -> str:
    for container in (x for x in containers(pod) if not x.get("ready")):
        for state in ("waiting", "terminated"):
            if (found := dig(container, "state", state)) and found.get("reason") != "PodInitializing":
                code = f", exit code {found['exitCode']}" if "exitCode" in found else ""
                return f"is in {found.get('reason', state)} (container {container['name']}{code})"
    return f"is {str(dig(pod, 'status', 'phase')).lower()} and not ready"
