import json
import socket
import subprocess
import sys

import pytest
from werkzeug import Response

from kubewright.errors import InputError, KubewrightError
from kubewright.masking import Masker
from kubewright.spec.model import Bucket
from kubewright.spec.secrets import SecretReader
from kubewright.store.bucket import open_bucket
from tests.unit.store.stand_ins import refusal


@pytest.fixture
def shelf_of(tmp_path):
    return lambda settings, **more: open_bucket(Bucket(**settings | more), SecretReader(tmp_path, Masker()))


def test_a_write_on_condition_passes_only_over_the_version_it_names(each_cloud, shelf_of):
    shelf = shelf_of(each_cloud.settings)
    first = shelf.write_if("a", b"1", None)
    assert (shelf.find("a").version, shelf.write_if("a", b"x", None)) == (first, None)
    second = shelf.write_if("a", b"2", first)
    assert (shelf.write_if("a", b"x", first), shelf.read("a"), shelf.names()) == (None, b"2", ["a"])
    for _ in range(2):
        shelf.delete("a")
    assert (shelf.write_if("a", b"x", second), shelf.read("a")) == (None, None)


def test_a_missing_bucket_is_never_taken_for_a_missing_object(each_cloud, shelf_of, tmp_path):
    url = f"{each_cloud.settings['url'][:5]}absent/team"
    shelf = shelf_of(each_cloud.settings, url=url)
    calls = {"names": [], "read": ["a"], "write": ["a", b""], "delete": ["a"], "download": ["a", tmp_path / "a"]}
    for method, arguments in calls.items():
        with pytest.raises(InputError, match=f"The bucket of {url} does not exist"):
            getattr(shelf, method)(*arguments)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Response("<html>Not here</html>", 404), "Cannot use s3://.*Check url and endpoint"),
        (refusal(403, "SignatureDoesNotMatch", "<Request>MARKER</Request>"), "denied.*403 SignatureDoesNotMatch"),
        (refusal(400, "ExpiredToken"), "denied.*ExpiredToken"),
        (refusal(301, "PermanentRedirect"), "another region"),
        (refusal(503, "SlowDown"), "Cannot use s3://.*503 SlowDown"),
    ],
)
def test_a_failure_is_named_with_its_fix(cloud, shelf_of, answer, words):
    front = cloud("s3")
    front.fault = lambda request: answer
    for call in (lambda shelf: shelf.read("a"), lambda shelf: shelf.names()):
        with pytest.raises(KubewrightError, match=f"(?s){words}") as raised:
            call(shelf_of(front.settings))
        assert "MARKER" not in str(raised.value)


@pytest.mark.parametrize("scheme", ["gs", "az"])
def test_refused_credentials_are_not_quoted(cloud, shelf_of, monkeypatch, scheme):
    settings = cloud(scheme).settings
    monkeypatch.setenv("GOOGLE_BEARER_TOKEN", "MARKER-other")
    monkeypatch.setenv("SAS_TOKEN", "sv=1&sig=MARKER-other")
    with pytest.raises(KubewrightError, match="is denied") as raised:
        shelf_of(settings).read("a")
    assert "MARKER" not in str(raised.value)


def test_a_service_that_does_not_answer_is_named(each_cloud, shelf_of):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        endpoint = f"http://127.0.0.1:{closed.getsockname()[1]}"
    with pytest.raises(KubewrightError, match=f"Cannot reach {each_cloud.settings['url']}") as raised:
        shelf_of(each_cloud.settings, endpoint=endpoint).read("a")
    assert "MARKER" not in str(raised.value)


def test_the_files_settings_win_over_the_environment(cloud, shelf_of, monkeypatch, s3):
    front = cloud("s3")
    others = {"ACCESS_KEY_ID": "OTHER", "SECRET_ACCESS_KEY": "other", "SESSION_TOKEN": "other", "REGION": "us-west-1"}
    for name, value in (others | {"ENDPOINT_URL": s3.endpoint, "ENDPOINT_URL_S3": s3.endpoint}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    shelf_of(front.settings, region="eu-west-1").read("a")
    headers = front.requests[0].headers
    assert f"={s3.access_key}/" in headers["Authorization"] and "/eu-west-1/" in headers["Authorization"]
    assert "x-amz-security-token" not in headers


def test_the_aws_chain_has_the_environment_profiles_and_the_aws_command(cloud, shelf_of, monkeypatch, home):
    front = cloud("s3")

    def signature():
        shelf_of(front.settings, access_key=None, secret_key=None).read("a")
        return front.requests[-1].headers["Authorization"]

    with pytest.raises(InputError, match=r"(?s)no credentials.*AWS_PROFILE"):
        signature()
    (home / ".aws").mkdir()
    (home / ".aws/credentials").write_text("[default]\naws_access_key_id = FILE\naws_secret_access_key = a%b\n")
    (home / ".aws/config").write_text("[default]\nregion = eu-north-1\n[profile work]\nsso_session = work\n")
    assert "=FILE/" in signature() and "/eu-north-1/" in signature()

    monkeypatch.setenv("AWS_PROFILE", "work")
    monkeypatch.setenv("PATH", str(home))
    with pytest.raises(InputError, match="needs the aws command"):
        signature()
    (home / "aws").write_text("#!/bin/sh\necho The session has expired. >&2; exit 1")
    (home / "aws").chmod(0o700)
    with pytest.raises(InputError, match=r"session has expired\.\nLog in"):
        signature()
    answer = {"AccessKeyId": "SSO", "SecretAccessKey": "b", "Expiration": "2999-01-01T00:00:00+00:00"}
    (home / "aws").write_text(f"#!/bin/sh\necho '{json.dumps(answer)}'")
    assert "=SSO/" in signature()

    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "VARIABLE")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "c")
    assert "=VARIABLE/" in signature()


def test_unusable_google_and_azure_settings_are_named(cloud, shelf_of, monkeypatch, tmp_path):
    google, azure = cloud("gs").settings, cloud("az").settings
    monkeypatch.delenv("GOOGLE_BEARER_TOKEN")
    (tmp_path / "key.json").write_text('{"type": "external_account", "client_secret": "MARKER"}')
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "key.json"))
    with pytest.raises(InputError, match=r"(?s)no credentials.*GOOGLE_BEARER_TOKEN") as raised:
        shelf_of(google).read("a")
    assert "MARKER" not in str(raised.value)
    with pytest.raises(InputError, match="names no storage account"):
        shelf_of(azure, account=None).read("a")
    monkeypatch.setenv("SAS_TOKEN", "MARKER")
    with pytest.raises(InputError, match=r"\$SAS_TOKEN is not a SAS token"):
        shelf_of(azure).read("a")


def test_a_store_on_disk_does_not_load_obstore():
    code = "import sys, kubewright.store.moving; sys.exit('obstore' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
