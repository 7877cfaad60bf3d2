"""The ranges from which a cloud's machines have their private addresses."""

from kubewright.spec.cloud_keys import Provider

USUAL_RANGE = "10.0.0.0/16"
PRIVATE_RANGES = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")


def given_or_usual_ranges(provider: Provider) -> tuple[str, ...]:
    return (provider.network and provider.network.range) or (USUAL_RANGE,)


def node_range(provider: Provider) -> str:
    """Of a network or subnet that kubewright makes."""
    return given_or_usual_ranges(provider)[0]


def has_usual_range(provider: Provider) -> bool:
    return provider.is_cloud and provider.network is None
