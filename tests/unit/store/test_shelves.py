import os

import pytest

from kubewright.errors import KubewrightError
from kubewright.masking import Masker
from kubewright.spec.model import Bucket
from kubewright.spec.secrets import SecretReader
from kubewright.store.bucket import open_bucket
from kubewright.store.folder import Folder


@pytest.fixture(params=["folder", "s3", "s3 without a path", "gs with HMAC keys"])
def shelf(request, s3, tmp_path):
    if request.param == "folder":
        return Folder(tmp_path / "shelf")
    settings = s3.settings("" if "without" in request.param else "team/a")
    settings["url"] = request.param[:2] + settings["url"][2:]
    return open_bucket(Bucket(**settings), SecretReader(tmp_path, Masker()))


def test_what_is_written_comes_back_until_it_is_deleted(shelf):
    assert (shelf.names(), shelf.read("a")) == ([], None)
    for name in ("shop/b", "shop-staging/c", "a"):
        shelf.write(name, name.encode())
    assert (shelf.names(), shelf.below("shop").names()) == (["a", "shop-staging/c", "shop/b"], ["b"])
    assert (shelf.below("shop").read("b"), shelf.below("shop").place) == (b"shop/b", f"{shelf.place}/shop")
    for _ in range(2):
        shelf.delete("a")
    assert shelf.read("a") is None


def test_a_large_file_goes_there_and_back(shelf, tmp_path):
    (tmp_path / "sent").write_bytes(data := os.urandom(6_000_000))
    shelf.upload("a/b.tar", tmp_path / "sent")
    shelf.download("a/b.tar", tmp_path / "back")
    assert ((tmp_path / "back").read_bytes() == data, (tmp_path / "back").stat().st_mode & 0o777) == (True, 0o600)
    with pytest.raises(KubewrightError, match=r"absent\.tar"):
        shelf.download("absent.tar", tmp_path / "back")
    assert (tmp_path / "back").stat().st_size == len(data)
    assert not list(tmp_path.glob(".*"))


def test_drafts_are_not_listed(tmp_path):
    (tmp_path / ".a.json.x1").touch()
    assert Folder(tmp_path).names() == []


def test_a_folder_that_cannot_be_read_is_not_taken_for_an_empty_one(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(KubewrightError, match="Not a directory"):
        Folder(tmp_path / "file").names()
