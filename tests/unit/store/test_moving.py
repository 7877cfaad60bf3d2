import itertools

import pytest

from kubewright.errors import InputError, KubewrightError, RefusedError
from kubewright.store.bucket import BucketShelf
from kubewright.store.folder import Folder
from kubewright.store.moving import move
from kubewright.store.records import Edition
from kubewright.store.sealing import WrongPassphraseError, salt_of
from tests.unit.store.samples import COPY, NEW, OLD, RECORD, RELEASE, store_in, stored

# Places of one name are the same place.
MOVES = {
    "disk to bucket": (("disk", {}), ("a", NEW)),
    "bucket to bucket": (("a", OLD), ("b", NEW)),
    "bucket to disk": (("a", {}), ("disk", {})),
    "another passphrase": (("a", OLD), ("a", NEW)),
    "another folder": (("disk", {}), ("disk 2", NEW)),
    "no passphrase": (("disk", OLD), ("disk", {})),
}


class Killed(BaseException):
    pass


def filled(store):
    with store.lock("apply"):
        store.adopt(COPY)
        store.save_prepared(RELEASE)
    store.backup_shelves()[-1].write("1.tar", b"snapshot")
    return store


def ends(kind, folder, s3):
    places = {name: {} if name.startswith("disk") else s3.settings() for name in dict(MOVES[kind])}
    source, target = (store_in(folder / name[5:], places[name] | keys) for name, keys in MOVES[kind])
    return filled(source), target


def assert_moved(source, target):
    assert (target.copy(), target.prepared()) == (COPY, RELEASE)
    assert {bool(salt_of(data)) for data in stored(target).values()} == {bool(target.passphrase())}
    assert target.backup_shelves()[-1].read("1.tar") == b"snapshot"
    if source.place != target.place:
        assert list(stored(source)) == ["cluster.json"]
        assert not any(shelf.names() for shelf in source.backup_shelves()[1:])
        with pytest.raises(RefusedError, match=f"has moved to {target.documents.place.root.place}"):
            source.secrets()


def interrupt_each_write(kind, tmp_path, s3):
    def counted(method):
        def call(shelf, *arguments):
            if not shelf.place.endswith("locks") and next(writes) == last:
                raise Killed
            return method(shelf, *arguments)

        return call

    for last in itertools.count():
        source, target = ends(kind, tmp_path / str(last), s3)
        writes = itertools.count()
        with pytest.MonkeyPatch.context() as patch:
            for shelf, name in itertools.product((Folder, BucketShelf), ("write", "write_if", "upload", "delete")):
                if hasattr(shelf, name):
                    patch.setattr(shelf, name, counted(getattr(shelf, name)))
            try:
                move(source, target)
                break
            except Killed:
                pass
        move(*(store_in(end.beside, end.settings and end.settings.model_dump()) for end in (source, target)))
        assert_moved(source, target)
    assert last >= 5


@pytest.mark.parametrize("kind", MOVES)
def test_a_move_carries_everything_and_can_be_repeated(kind, s3, tmp_path):
    source, target = ends(kind, tmp_path, s3)
    for _ in range(2):
        move(source, target)
    assert_moved(source, target)


@pytest.mark.parametrize("kind", ["another folder", "no passphrase"])
def test_a_move_that_is_cut_off_at_any_write_is_finished_by_the_next(kind, tmp_path):
    interrupt_each_write(kind, tmp_path, None)


def test_a_store_can_move_back_and_the_place_it_left_takes_no_lock(s3, tmp_path):
    disk, bucket = filled(store_in(tmp_path, OLD)), store_in(tmp_path, s3.settings(**OLD))
    move(store_in(tmp_path), bucket)  # The target's passphrase is tried on the source too.
    for call in (disk.lock("apply").__enter__, lambda: move(disk, store_in(tmp_path, s3.settings()))):
        with pytest.raises(RefusedError, match="has moved to s3://"):
            call()
    move(bucket, disk)
    assert_moved(bucket, disk)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"cluster_id": "2e", "record": RECORD.model_copy(update={"id": "2e"})}, "another cluster"),
        ({"edition": Edition(number=4, digest="d4")}, "newer store"),
        ({"edition": Edition(number=3, digest="other")}, "newer store"),
    ],
)
def test_another_cluster_or_a_newer_edition_is_not_overwritten(tmp_path, change, words):
    source, target = filled(store_in(tmp_path / "a")), store_in(tmp_path / "b")
    target.adopt(there := COPY.model_copy(update=change))
    with pytest.raises(RefusedError, match=words):
        move(source, target)
    assert (source.copy(), target.copy()) == (COPY, there)


def test_a_move_needs_a_source_its_passphrase_and_both_locks(tmp_path):
    source, target = store_in(tmp_path / "a", OLD), store_in(tmp_path / "b", NEW)
    with pytest.raises(InputError, match="no store of shop"):
        move(source, target)
    filled(source)
    with pytest.raises(WrongPassphraseError):
        move(store_in(tmp_path / "a"), target)
    for end in (source, target):
        with store_in(end.beside, end.settings.model_dump()).lock("apply"), pytest.raises(RefusedError, match="locked"):
            move(source, target)


@pytest.mark.parametrize("name", ["secrets.json", "1.tar"])
def test_the_source_stays_if_a_copy_does_not_read_back(cloud, tmp_path, name):
    def spoil(request):
        for key, (_, *rest) in list(front.service.objects.items()):
            if key.endswith(name):
                front.service.objects[key] = b"spoilt", *rest

    front = cloud("gs")
    source, front.fault = filled(store_in(tmp_path)), spoil
    with pytest.raises(KubewrightError, match=f"{name} does not read back"):
        move(source, store_in(tmp_path, front.settings))
    assert source.copy() == COPY


def test_backups_are_converted_wherever_they_stay(s3, tmp_path):
    settings = s3.settings()
    ways = [store_in(tmp_path), store_in(tmp_path, settings | OLD), store_in(tmp_path, settings | NEW)]
    filled(ways[0])
    for source, target in itertools.pairwise(ways):
        move(source, target, lambda path, target=target: path.write_text(target.passphrase()))
        assert {shelf.read("1.tar").decode() for shelf in target.backup_shelves()} == {target.passphrase()}
    assert not list(target.root.glob("moving*"))
