import asyncio

from kubewright.tools import conda, programs


def test_a_download_is_announced_and_happens_once(tmp_path, monkeypatch, caplog):
    async def install(packages, prefix, *_, **__):
        (prefix / "bin").mkdir(parents=True)

    monkeypatch.setenv("KUBEWRIGHT_CACHE", str(tmp_path))
    monkeypatch.setattr(conda, "install", install)
    for _ in range(2):
        asyncio.run(programs.fetch({"opentofu": "1.0"}))
    assert caplog.messages == ["Fetching opentofu 1.0. This happens once."]
