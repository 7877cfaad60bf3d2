"""Where the plain hosts and their mirror are cached. The names change with the code that builds them."""

from pathlib import Path

from kubewright.digests import digest
from kubewright.providers.local import image
from kubewright.tools.cache import cache_folder

_SOURCES = [Path(__file__).with_name("mirror.py"), *sorted(Path(__file__).with_name("flannel").iterdir())]
_RECIPE = digest("".join(path.read_text() for path in _SOURCES) + image.tag_suffix())[:8]
FOLDER = cache_folder() / f"tests-{_RECIPE}"
PLAIN_IMAGE = f"localhost/kubewright-tests/plain:{_RECIPE}"
