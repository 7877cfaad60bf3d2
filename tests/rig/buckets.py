"""S3 for the tests: moto, in threads of this process."""

import itertools
import os
import threading

import pytest


def serve(app, address="127.0.0.1", port=0, ssl_context=None):
    from werkzeug.serving import WSGIRequestHandler, make_server

    class Quiet(WSGIRequestHandler):
        disable_nagle_algorithm = True

        def log(self, *_):
            pass

    server = make_server(address, port, app, threaded=True, request_handler=Quiet, ssl_context=ssl_context)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    return server


class S3:
    """moto checks no signatures, so any keys will do."""

    access_key, secret_key, region = "TESTACCESSKEY", "MARKER-bucket-secret", "us-east-1"

    def __init__(self):
        from moto.moto_server.werkzeug_app import create_backend_app

        self._moto, self._one_at_a_time = create_backend_app("s3"), threading.Lock()
        self._servers, self._numbers = [], itertools.count(1)
        self.env = {"TEST_ACCESS_KEY": self.access_key, "TEST_SECRET_KEY": self.secret_key}
        self.endpoint = self.listen("127.0.0.1")

    def __call__(self, environ, start_response):
        # moto checks a write's condition and then writes, which S3 does in one step.
        with self._one_at_a_time:
            return list(self._moto(environ, start_response))

    def listen(self, address, port=0):
        """Serves the same buckets on another address of this machine too, and gives that endpoint."""
        self._servers.append(serve(self, address, port))
        return f"http://{f'[{address}]' if ':' in address else address}:{self._servers[-1].server_port}"

    def bucket(self):
        name = f"bucket-{next(self._numbers)}"
        assert self._moto.test_client().put(f"/{name}").status_code == 200
        return name

    def settings(self, path="team", **more):
        """`store` or `backups` as the file has them, for a fresh bucket. The keys are in the environment."""
        keys = {"access_key": {"env": "TEST_ACCESS_KEY"}, "secret_key": {"env": "TEST_SECRET_KEY"}}
        return {"url": f"s3://{self.bucket()}/{path}".rstrip("/"), "endpoint": self.endpoint} | keys | more

    def close(self):
        for server in self._servers:
            server.shutdown()
            server.server_close()


@pytest.fixture(scope="session")
def s3():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "AZURE_", "GOOGLE_"))]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        service = S3()
        for name, value in service.env.items():
            patch.setenv(name, value)
        yield service
        service.close()
