"""Stand-ins for the buckets that a control plane talks to. Both check the login, and list in short pages."""

import base64
import hashlib
import io
import re
from urllib.parse import parse_qsl

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from werkzeug import Request, Response

SAS_TOKEN = "sv=2022-11-02&sp=rwdl&sig=MARKER%2Bsas%3D"


def error(status, code, **headers):
    return Response(f"<Error><Code>{code}</Code><Message>MARKER-quoted-request</Message></Error>", status, headers)


def has_right_md5(request):
    return request.headers["Content-MD5"] == base64.b64encode(hashlib.md5(request.data).digest()).decode()


class Service:
    def __init__(self):
        self.methods, self.denied = [], ()

    def __call__(self, environ, start_response):
        request = Request(environ)
        request.get_data()
        self.methods.append(request.method)
        answer = error(403, "AccessDenied") if request.method in self.denied else self.answer(request)
        return answer(environ, start_response)


class SignedS3(Service):
    """moto behind botocore's signer, because moto's own check cannot take a binary body."""

    def __init__(self, moto, secret_key, region):
        super().__init__()
        self.moto, self.secret_key, self.region = moto, secret_key, region

    def answer(self, request):
        pattern = rf"AWS4-HMAC-SHA256 Credential={self.moto.access_key}/\d+/(.*)/s3/aws4_request, "
        pattern += r"SignedHeaders=(.*), Signature=(.*)"
        region, names, signature = re.fullmatch(pattern, request.headers["Authorization"]).groups()
        if region != self.region:
            return error(301, "PermanentRedirect", **{"x-amz-bucket-region": self.region})
        headers = {name: request.headers[name] for name in names.split(";")}
        expected = AWSRequest(request.method, request.base_url, headers, params=request.args.to_dict())
        expected.context["timestamp"] = headers["x-amz-date"]
        signer = S3SigV4Auth(Credentials(self.moto.access_key, self.secret_key), "s3", region)
        if signature != signer.signature(signer.string_to_sign(expected, signer.canonical_request(expected)), expected):
            return error(403, "SignatureDoesNotMatch")
        assert headers["x-amz-content-sha256"] == hashlib.sha256(request.data).hexdigest()
        assert request.method != "PUT" or has_right_md5(request)
        query = request.query_string.decode() + "&max-keys=5" * (request.method == "GET")
        changes = {"QUERY_STRING": query, "wsgi.input": io.BytesIO(request.data)}
        return Response.from_app(self.moto, request.environ | changes)


class Azure(Service):
    """Put Blob, List Blobs and Delete Blob, for the container `box` of the account `acme`."""

    def __init__(self):
        super().__init__()
        self.blobs = {}

    def answer(self, request):
        if not dict(parse_qsl(SAS_TOKEN)).items() <= request.args.to_dict().items():
            return error(403, "AuthenticationFailed")
        name = request.path.removeprefix("/acme/box/")
        if request.method == "PUT":
            assert request.headers["x-ms-blob-type"] == "BlockBlob"
            assert has_right_md5(request)
            self.blobs[name] = request.data
            return Response(status=201)
        if request.method == "DELETE":
            return error(404, "BlobNotFound") if self.blobs.pop(name, None) is None else Response(status=202)
        assert (request.path, request.args["restype"], request.args["comp"]) == ("/acme/box", "container", "list")
        first = request.args.get("marker", "").removeprefix("2!+=")
        names = [name for name in sorted(self.blobs) if name.startswith(request.args["prefix"]) and name >= first]
        blobs = "".join(f"<Blob><Name>{name}</Name></Blob>" for name in names[:2])
        marker = f"<NextMarker>2!+={names[2]}</NextMarker>" if names[2:] else "<NextMarker />"
        return Response(f"\ufeff<EnumerationResults><Blobs>{blobs}</Blobs>{marker}</EnumerationResults>")
