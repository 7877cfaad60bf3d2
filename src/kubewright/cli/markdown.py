"""Plans as a comment on a pull request. Whatever a user or a cloud wrote stands in a code block, and so stays text."""

import re
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import TYPE_CHECKING

from kubewright.cli import views
from kubewright.cli.console import advice, counted
from kubewright.errors import KubewrightError
from kubewright.masking import printable

if TYPE_CHECKING:
    from kubewright import Plan

LARGEST = 65_000  # In bytes. GitHub takes 65,536 characters.
_LONGEST_LINE = 400
_FENCE = "````"
_CUT = "# {} more. kubewright plan shows all."


class _Rank(IntEnum):
    """Where there is no room for all lines, the first ranks get it."""

    DANGER = 0
    REMARK = 1
    STEP = 2
    DETAIL = 3


_Line = tuple[_Rank, str]


def plans(results: Mapping[str, "Plan | KubewrightError"]) -> str:
    rows = [f"| `{name}` | {_summary(result)} |" for name, result in results.items()]
    head = "\n".join(["### kubewright plan", "", "| Cluster | Plan |", "| --- | --- |", *rows, ""])
    bodies = {name: lines for name, result in results.items() if (lines := _lines_of(result))}
    room = LARGEST - _size(head)
    sections = {}
    # The shortest first, so that what they leave of their share goes to the longer ones.
    for done, name in enumerate(sorted(bodies, key=lambda name: sum(_size(text) for _, text in bodies[name]))):
        sections[name] = _section(name, bodies[name], room // (len(bodies) - done))
        room -= _size(sections[name])
    return head + "".join(sections[name] for name in bodies)


def failure(error: KubewrightError) -> str:
    head = "### kubewright plan failed\n\n"
    return head + _block(_lines_of(error), LARGEST - _size(head))


def _summary(result: "Plan | KubewrightError") -> str:
    if isinstance(result, KubewrightError):
        return "**failed**"
    parts = [counted(len(result.steps), "step") if result.steps else "no steps"]
    if destructive := sum(bool(step.destroys) for step in result.steps):
        parts.append(f"**{destructive} destructive**")
    if result.problems:
        parts.append(f"**{counted(len(result.problems), 'problem')}**")
    if result.needs_allow:
        parts.append(f"needs `--allow {','.join(result.needs_allow)}`")
    if (price := result.price) and price.after != price.now:
        parts.append(f"{price.after - price.now:+.2f} {re.sub('[^A-Z]', '', price.currency)} a month")
    return ", ".join(parts)


def _section(name: str, lines: list[_Line], room: int) -> str:
    is_open = any(rank == _Rank.DANGER for rank, _ in lines)
    start = f"\n<details{' open' * is_open}><summary><code>{name}</code></summary>\n\n"
    end = "\n</details>\n"
    return start + _block(lines, room - _size(start + end)) + end


def _block(lines: list[_Line], room: int) -> str:
    room -= _size(f"{_FENCE}diff\n{_CUT.format(counted(len(lines), 'line'))}\n{_FENCE}\n")
    kept = set()
    for index in sorted(range(len(lines)), key=lambda index: lines[index][0]):
        if (room := room - _size(lines[index][1]) - 1) < 0:
            break
        kept.add(index)
    texts = [lines[index][1] for index in sorted(kept)]
    if left := len(lines) - len(kept):
        texts.append(_CUT.format(counted(left, "line")))
    return "\n".join([f"{_FENCE}diff", *texts, f"{_FENCE}\n"])


def _lines_of(result: "Plan | KubewrightError") -> list[_Line]:
    """Each begins with a sign, and only a line that begins with backticks could end the block."""
    parts = [(_Rank.DANGER, "!", str(result))] if isinstance(result, KubewrightError) else _parts_of(result)
    return [
        (rank, f"{sign} {line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + '...'}")
        for rank, sign, text in parts
        for line in printable(advice(text)).splitlines()
    ]


def _parts_of(plan: "Plan") -> Iterator[tuple[_Rank, str, str]]:
    yield from ((_Rank.DANGER, "!", str(problem)) for problem in plan.problems)
    yield from ((_Rank.DANGER, "!", f"{why} That needs --allow {kind}.") for kind, why in plan.needs_allow.items())
    yield from ((_Rank.REMARK, "!", warning) for warning in plan.warnings)
    for key, remark in plan.left_out.items():
        yield _Rank.REMARK, "#", f"left out or changed: {key}{f' ({remark})' * bool(remark)}"
    if plan.steps and plan.kubernetes:
        yield _Rank.REMARK, "#", f"Kubernetes {plan.kubernetes}"
    yield from ((_Rank.REMARK, "#", f"{node}: new host key {key}") for node, key in plan.new_host_keys.items())
    for step in plan.steps:
        text = f"{step.node or 'cluster'}: {step.title} ({step.reason})"
        yield (_Rank.DANGER, "-", f"{text}; destroys {step.destroys}") if step.destroys else (_Rank.STEP, "+", text)
        yield from ((_Rank.DETAIL, "#    ", line) for line in views.abridged(step.diff))


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
