"""Buckets for obstore's real clients: as much of Google's and Azure's APIs as a store uses, and a faulty front."""

import hashlib
import itertools
import re
import threading
import time
from email.utils import formatdate
from urllib.parse import unquote

from werkzeug import Request, Response

BUCKET = "shop-state"
SAS_TOKEN = "?sv=2022-11-02&sp=racwdl&sig=MARKER%2Bsignature%3D"


def refusal(status, code, more=""):
    return Response(f"<Error><Code>{code}</Code><Message>{code} it is.</Message>{more}</Error>", status)


class Service:
    """Its clock is years from the test's, and moves only when told."""

    no_bucket, no_object = "NoSuchBucket", "NoSuchKey"

    def __init__(self):
        self.objects, self.now = {}, 1_000_000_000
        self._generations, self._one_at_a_time = itertools.count(1), threading.Lock()

    def __call__(self, environ, start_response):
        with self._one_at_a_time:
            return self.answer(Request(environ))(environ, start_response)

    def answer(self, request):
        bucket, _, key = unquote(request.path)[1:].partition("/")
        data = request.get_data()
        if not self.admits(request):
            return refusal(403, "AuthenticationFailed", f"<Detail>{request.url} {request.headers}</Detail>")
        if bucket != BUCKET:
            return refusal(404, self.no_bucket)
        if request.method == "POST":
            return self.batch(data.decode())
        if not key:
            return self.listing([name for name in self.objects if name.startswith(request.args.get("prefix", ""))])
        if request.method == "PUT":
            if declined := self.declines(request.headers, self.objects.get(key, (None, None))[1]):
                return declined
            self.objects[key] = data, str(next(self._generations)), self.now
        if key not in self.objects:
            return refusal(404, self.no_object)
        data, generation, written = self.objects.pop(key) if request.method == "DELETE" else self.objects[key]
        headers = {"Last-Modified": formatdate(written, usegmt=True)} | self.version(data, generation)
        return Response(data if request.method == "GET" else b"", headers=headers)


class Google(Service):
    """The XML API. It heeds only generations on a write, and no If-Match."""

    def admits(self, request):
        return request.headers.get("Authorization") == "Bearer MARKER-token"

    def version(self, data, generation):
        return {"ETag": f'"{hashlib.md5(data).hexdigest()}"', "x-goog-generation": generation}

    def declines(self, headers, generation):
        if headers.get("x-goog-if-generation-match") not in (None, generation or "0"):
            return refusal(412, "PreconditionFailed")
        return None

    def listing(self, names):
        rest = f"<Size>1</Size><LastModified>{time.strftime('%Y-%m-%dT%H:%M:%SZ')}</LastModified>"
        entries = "".join(f"<Contents><Key>{name}</Key>{rest}</Contents>" for name in names)
        return Response(f"<ListBucketResult>{entries}</ListBucketResult>")


class Azure(Service):
    no_bucket, no_object = "ContainerNotFound", "BlobNotFound"

    def admits(self, request):
        return request.args.get("sig") == "MARKER+signature="

    def version(self, data, generation):
        return {"ETag": f'"0x{generation}"'}

    def declines(self, headers, generation):
        if generation and headers.get("If-None-Match") == "*":
            return refusal(409, "BlobAlreadyExists")
        if headers.get("If-Match") not in (None, f'"0x{generation}"'):
            return refusal(412, "ConditionNotMet")
        return None

    def listing(self, names):
        rest = f"<Last-Modified>{formatdate(usegmt=True)}</Last-Modified><Content-Length>1</Content-Length>"
        rest = f"<Properties>{rest}<Content-Type>text/plain</Content-Type></Properties>"
        entries = "".join(f"<Blob><Name>{name}</Name>{rest}</Blob>" for name in names)
        return Response(f"<EnumerationResults><Blobs>{entries}</Blobs></EnumerationResults>")

    def batch(self, body):
        key = unquote(re.search(rf"DELETE /?{BUCKET}/([^? ]+)", body)[1])
        status = "202 Accepted" if self.objects.pop(key, None) else "404 Not Found"
        part = f"Content-Type: application/http\r\nContent-ID: 0\r\n\r\nHTTP/1.1 {status}\r\nServer: test\r\n\r\n"
        return Response(f"--b\r\n{part}\r\n--b--\r\n", 202, content_type="multipart/mixed; boundary=b")


class Front:
    """Stands before a service. `fault` may change a request, or answer in the service's place."""

    def __init__(self, service):
        self.service, self.requests = service, []
        self.fault = lambda request: None

    def __call__(self, environ, start_response):
        request = Request(environ)
        self.requests.append(request)
        return (self.fault(request) or self.service)(environ, start_response)

    def lose_answer(self, path, status=500):
        """The next write there arrives, and its sender is told that it failed."""

        def fault(request):
            if request.method != "PUT" or not request.path.endswith(path):
                return None
            self.fault = lambda request: None
            Response.from_app(self.service, request.environ, buffered=True)
            return refusal(status, "InternalError")

        self.fault = fault
