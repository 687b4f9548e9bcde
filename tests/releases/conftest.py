import pytest

from tests.releases.support import RELEASES


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, scratch):
    """The folder of one release's recordings. The test runs in an empty directory."""
    return request.param
