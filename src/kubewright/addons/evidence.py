"""Says why an object is not healthy: its pods' states, events and last log lines."""

import contextlib
from collections.abc import AsyncIterator

from kubewright.addons import health
from kubewright.addons.kube import ApiError, Kube
from kubewright.addons.objects import Object, Ref, dig

_POD = ("", "Pod")
_MOST_PODS, _MOST_EVENTS, _LOG_LINES = 2, 4, 10


async def unwell_pods(kube: Kube, item: Object) -> list[Object]:
    """Newest first."""
    ref = Ref.of(item)
    if ref.type == _POD:
        return [item]
    if ref.group not in ("apps", "batch") or not (labels := dig(item, "spec", "selector", "matchLabels")):
        return []
    pods = await kube.list(_POD, ref.namespace, labelSelector=",".join(f"{key}={text}" for key, text in labels.items()))
    typed = (pod | {"apiVersion": "v1", "kind": "Pod"} for pod in pods if "deletionTimestamp" not in pod["metadata"])
    return sorted(filter(health.complaint, typed), key=lambda pod: pod["metadata"]["creationTimestamp"], reverse=True)


async def describe(kube: Kube, item: Object) -> str:
    ref = Ref.of(item)
    lines = [f"{ref} {health.complaint(item)}."]
    with contextlib.suppress(ApiError):  # What there is so far is still worth showing.
        if cause := health.condition(item, "ReplicaFailure").get("message"):
            lines.append(f"  {cause}")
        lines += [f"  event: {text}" for text in (await _events(kube, item) if ref.type != _POD else ())]
        for pod in (await unwell_pods(kube, item))[:_MOST_PODS]:
            lines += [f"  {Ref.of(pod)} {health.pod_state(pod)}."] * (pod is not item)
            lines += [f"    event: {text}" for text in await _events(kube, pod)]
            lines += [f"    log: {line}" async for line in _last_lines(kube, pod)]
        if ref.type == ("", "Service"):
            lines += [f"  {line}" async for line in _cloud_controller(kube)]
    return "\n".join(line[:400] for line in lines)


async def _events(kube: Kube, item: Object) -> list[str]:
    selector = f"involvedObject.uid={item['metadata']['uid']}"
    events = await kube.list(("", "Event"), Ref.of(item).namespace, fieldSelector=selector)
    # Warnings last, so that they are the ones kept.
    events.sort(key=lambda event: (event.get("type") == "Warning", event.get("lastTimestamp") or ""))
    return [f"{event.get('reason')}: {event.get('message', '').strip()}" for event in events[-_MOST_EVENTS:]]


async def _last_lines(kube: Kube, pod: Object) -> AsyncIterator[str]:
    for container in (x for x in health.containers(pod) if not x.get("ready")):
        # One that has only just started again has said nothing yet. One that waits gives its last run's log.
        for previous in (False, True):
            with contextlib.suppress(ApiError):
                text = await kube.log(Ref.of(pod), container["name"], _LOG_LINES, previous=previous)
                if text.strip() and not text.startswith("unable to retrieve container logs"):
                    for line in text.splitlines():
                        yield line
                    break


async def _cloud_controller(kube: Kube) -> AsyncIterator[str]:
    pods = [x for x in await kube.list(_POD, "kube-system") if "cloud-controller" in x["metadata"]["name"]]
    if not pods:
        yield "No cloud controller runs in kube-system. Without one, use a Service of type NodePort."
    for pod in pods[:_MOST_PODS]:
        ref = Ref(*_POD, "kube-system", pod["metadata"]["name"])
        text = await kube.log(ref, pod["spec"]["containers"][0]["name"], 300)
        for line in [x for x in text.splitlines() if x.startswith("E") or "error" in x.lower()][-1:]:
            yield f"{ref.name}: {line}"
