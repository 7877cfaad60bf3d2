"""What a cloud's machine is told at its first boot: only how kubewright gets in."""

from collections.abc import Sequence


def user_data(*, hostname: str, user: str, port: int, public_keys: Sequence[str], is_immutable: bool) -> str:
    raise NotImplementedError
