import pytest
from filelock import FileLock

from tests.pipeline.project import Project


@pytest.fixture(scope="session")
def finished(tmp_path_factory, worker_id):
    """The small study, run once for all test processes. Tests that change it take `project`."""
    root = tmp_path_factory.getbasetemp()
    root = root if worker_id == "master" else root.parent
    folder = root / "étude one"
    with FileLock(root / "finished.lock"):
        if not (folder / "printed.txt").exists():
            printed = Project.create(folder).run()
            (folder / "printed.txt").write_text(printed)
    return Project(folder)


@pytest.fixture
def project(finished, tmp_path):
    """A copy of the finished study, in another place."""
    return finished.copy_to(tmp_path / "moved")
