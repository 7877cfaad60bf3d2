"""A port on this machine that leads to one on a host."""

import contextlib
from collections.abc import AsyncIterator

from kubewright.hosts.session import Session


@contextlib.asynccontextmanager
async def to_port(session: Session, port: int) -> AsyncIterator[int]:
    listener = await session.connection.forward_local_port("127.0.0.1", 0, "localhost", port)
    try:
        yield listener.get_port()
    finally:
        listener.close()
