"""Draws plans as SVG: a box for each provider, with its pools and their nodes."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from kubewright import Plan
from kubewright.cluster.picture import Change, Part
from kubewright.masking import printable
from kubewright.spec.machine_ranges import USUAL_RANGE, has_usual_range
from kubewright.spec.mesh_checks import mesh_ranges
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import mesh_of, plugin_of, size_of
from kubewright.spec.values import as_list

# Each has a sign too, for those who cannot tell the colours apart.
_LOOKS: dict[Change, tuple[str, str, str]] = {
    "added": ("+ ", "#dafbe1", "#1a7f37"),
    "changed": ("~ ", "#fff8c5", "#9a6700"),
    "removed": ("- ", "#ffebe9", "#cf222e"),
    "kept": ("", "#ffffff", "#8c959f"),
}
_COLUMNS, _COLUMN, _GAP, _LINE, _CHIP, _LETTER = 3, 300, 10, 16, 22, 7.3
_WIDTH = _COLUMNS * (_COLUMN + _GAP) + _GAP
_MOST_CHIPS = 12


def svg_of(clusters: Iterable[tuple[ClusterSpec, Plan]]) -> str:
    root = Element("svg", xmlns="http://www.w3.org/2000/svg", style="font: 12px monospace")
    y = _GAP
    SubElement(root, "rect", width="100%", height="100%", fill="#ffffff")
    for spec, plan in clusters:
        y = _cluster(root, spec, plan, y) + _GAP
    y = _chips(root, [(change, change) for change in _LOOKS], _GAP, y, _WIDTH) + _GAP
    root.attrib |= {"viewBox": f"0 0 {_WIDTH} {y}", "width": str(_WIDTH), "height": str(y)}
    indent(root)
    return tostring(root, encoding="unicode") + "\n"


def _cluster(root: Element, spec: ClusterSpec, plan: Plan, y: int) -> int:
    title = f"{spec.name}: {spec.kubernetes.distribution} {plan.kubernetes or ''}".strip()
    y = _lines(root, f"{title}, {len(plan.steps) or 'no'} steps", _GAP, y, _WIDTH, is_bold=True) + _GAP
    if of_clouds := [_balancer(spec, x) for x in plan.parts if x.kind == "balancer" and not x.provider]:
        y = _chips(root, of_clouds, _GAP, y, _WIDTH) + _GAP
    providers = list(dict.fromkeys(part.provider for part in plan.parts if part.provider))
    for first in range(0, len(providers), _COLUMNS):
        row = enumerate(providers[first : first + _COLUMNS])
        y = max(_provider(root, spec, plan, key, _GAP + n * (_COLUMN + _GAP), y) for n, key in row) + _GAP
    box = _box(root, _GAP, y, _WIDTH - 2 * _GAP, "#ddf4ff", "#54aeff")
    return _closed(box, _lines(root, _networks(spec), 2 * _GAP, y + _GAP // 2, _WIDTH - 4 * _GAP) + _GAP // 2)


def _networks(spec: ClusterSpec) -> str:
    mesh = mesh_of(spec)
    network = spec.network
    named = {"WireGuard mesh": mesh and mesh_ranges(spec, mesh), "pods": network.pods, "services": network.services}
    ranges = [f"{name} {', '.join(as_list(own))}" for name, own in named.items() if own]
    return "; ".join(ranges if spec.kubernetes.is_managed else [*ranges, f"by {plugin_of(spec)}"])


def _provider(root: Element, spec: ClusterSpec, plan: Plan, key: str, x: int, y: int) -> int:
    box, inner = _box(root, x, y, _COLUMN, "#f6f8fa", "#8c959f"), _COLUMN - 2 * _GAP
    y = _lines(root, key, x + _GAP, y + _GAP // 2, inner, is_bold=True)
    if provider := spec.providers.get(key):
        usual = USUAL_RANGE if has_usual_range(provider) and spec.kubernetes.distribution != "aks" else None
        network = provider.network and (provider.network.existing or provider.network.range)
        about = (
            provider.type,
            provider.region,
            *as_list(str(network) if isinstance(network, int) else network or usual or ()),
        )
        y = _lines(root, ", ".join(str(word) for word in about if word), x + _GAP, y, inner)
    parts = [part for part in plan.parts if part.provider == key]
    if balancers := [_balancer(spec, part) for part in parts if part.kind == "balancer"]:
        y = _chips(root, balancers, x + _GAP, y + _GAP // 2, inner)
    # An autoscaled or empty pool has no node on the plan.
    own = (name for name, pool in spec.pools.items() if (pool.provider or key) == key)
    for pool in dict.fromkeys((*own, *(part.pool for part in parts if part.pool))):
        y = _pool(root, spec, pool, [part for part in parts if part.pool == pool], x + _GAP, y + _GAP)
    return _closed(box, y + _GAP)


def _balancer(spec: ClusterSpec, part: Part) -> tuple[str, Change]:
    balancer = (spec.balancers or {}).get(part.name)
    ports = ["API"] * (part.name == spec.api.balancer) + [
        str(x.port) for x in (balancer.ports.values() if balancer else ())
    ]
    return " ".join(("balancer", f"{part.name}{':' * bool(ports)}", *ports)), part.change


def _pool(root: Element, spec: ClusterSpec, name: str, nodes: Sequence[Part], x: int, y: int) -> int:
    width = _COLUMN - 2 * _GAP
    pool = spec.pools.get(name)
    box, inner = _box(root, x, y, width, "#ffffff", "#d0d7de"), width - _GAP
    about = [pool.role, *as_list(pool.machine or ())] if pool else []
    size = pool and (f"{pool.autoscale.min} to {pool.autoscale.max}" if pool.autoscale else str(size_of(pool)))
    y = _lines(root, f"{name}: {', '.join(filter(None, about)) or 'leaves'}", x + _GAP // 2, y + _GAP // 2, inner)
    chips = [(node.name.removeprefix(f"{spec.name}-"), node.change) for node in nodes]
    if spec.kubernetes.is_managed or (pool and pool.autoscale):
        chips = [(f"{size or 'its'} nodes", nodes[0].change if nodes else "kept")]
    elif len(chips) > _MOST_CHIPS:
        chips = [(f"{count} nodes", change) for change, count in Counter(node.change for node in nodes).items()]
    return _closed(box, _chips(root, chips, x + _GAP // 2, y + _GAP // 2, inner))


def _chips(root: Element, chips: Sequence[tuple[str, Change]], left: int, y: int, room: int) -> int:
    x = left
    for name, change in chips:
        sign, fill, stroke = _LOOKS[change]
        label = (
            sign + name if len(sign + name) * _LETTER + _GAP <= room else f"{sign}...{name[-int(room / _LETTER) + 7 :]}"
        )
        width = round(len(label) * _LETTER) + _GAP
        if x + width > left + room:
            x = left
            y = y + _CHIP + _GAP // 2
        _closed(_box(root, x, y, width, fill, stroke), y + _CHIP)
        _text(root, label, x + _GAP // 2, y + _LINE - 1)
        x += width + _GAP // 2
    return y + (_CHIP + _GAP // 2) * bool(chips)


def _lines(root: Element, text: str, x: int, y: int, room: int, *, is_bold: bool = False) -> int:
    for line in textwrap.wrap(text, int(room / _LETTER)):
        y += _LINE
        _text(root, line, x, y - 4).attrib |= {"font-weight": "bold"} if is_bold else {}
    return y


def _text(root: Element, text: str, x: int, y: int) -> Element:
    (element := _element(root, "text", x=x, y=y, fill="#1f2328")).text = printable(text)
    return element


def _box(root: Element, x: int, y: int, width: int, fill: str, stroke: str) -> Element:
    return _element(root, "rect", x=x, y=y, width=width, rx=5, fill=fill, stroke=stroke)


def _closed(box: Element, bottom: int) -> int:
    """A box lies behind its content, so it is drawn before its height is known."""
    box.set("height", str(bottom - int(box.attrib["y"])))
    return bottom


def _element(root: Element, tag: str, **attributes: Any) -> Element:
    return SubElement(root, tag, {key: str(value) for key, value in attributes.items()})
