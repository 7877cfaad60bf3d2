"""Fills a workload's parameters into data that is already parsed, so that no value can change its structure."""

import base64
import contextlib
import re
from dataclasses import dataclass, field
from typing import Any

from kubewright.addons.objects import SECRET, Object, Ref

_PLACEHOLDER = re.compile(r"\$\{(\w+)\}")
# Under these keys Kubernetes takes only text.
_TEXT_ONLY = ("metadata", "matchLabels", "selector", "nodeSelector", "data", "stringData", "env", "args", "command")


@dataclass
class Parameters:
    values: dict[str, Any]
    used: set[str] = field(default_factory=set)

    @property
    def texts(self) -> dict[str, str]:
        return {
            name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in self.values.items()
        }

    def fill(self, data: Any, *, as_text: bool = False) -> Any:
        """A name that is no parameter stays as it is: it may be a shell's."""
        if not self.values:
            return data
        if isinstance(data, dict):
            return {
                self.fill(key, as_text=True): self.fill(value, as_text=as_text or key in _TEXT_ONLY)
                for key, value in data.items()
            }
        if isinstance(data, list):
            return [self.fill(item, as_text=as_text) for item in data]
        if not isinstance(data, str) or not (names := self.values.keys() & _PLACEHOLDER.findall(data)):
            return data
        self.used |= names
        if not as_text and (whole := _PLACEHOLDER.fullmatch(data)):
            return self.values[whole[1]]
        return _PLACEHOLDER.sub(lambda match: self.texts.get(match[1], match[0]), data)

    def fill_object(self, item: Object) -> Object:
        filled: Object = self.fill(item)
        if Ref.of(item).type == SECRET and isinstance(filled.get("data"), dict):
            return filled | {"data": {key: self._fill_encoded(text) for key, text in filled["data"].items()}}
        return filled

    def _fill_encoded(self, encoded: Any) -> Any:
        with contextlib.suppress(ValueError, TypeError):
            text = base64.b64decode(encoded).decode()
            if (filled := self.fill(text, as_text=True)) != text:
                return base64.b64encode(filled.encode()).decode()
        return encoded
