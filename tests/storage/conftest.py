import fsspec
import pytest

from tests.support.builder import marked_steps
from tests.support.s3 import options_for, s3_server
from tfprof_widgets import progress

OLD, NEW = "2024_01_05_10_00_00", "2024_11_01_09_00_00"
RUNS = [f"exp [1] é/train/{NEW}", OLD]
STEPS = {"hôte 0": [2, 2], "worker[1]": [3, 3]}


def steps_of(profile):
    return {host: profile.steps(host)["step_ms"].tolist() for host in profile.hosts}


@pytest.fixture(scope="package")
def logs(tmp_path_factory):
    root = tmp_path_factory.mktemp("storage") / "my logs 日本"
    for host, steps in STEPS.items():
        marked_steps(*steps).save(root / "exp [1] é/train/plugins/profile" / NEW, host)
    marked_steps(1).save(root / "plugins/profile" / OLD)
    return root


@pytest.fixture(scope="package")
def s3(tmp_path_factory, logs):
    """The relay before a server whose `bucket/logs` holds `logs`. Its `files` go to the server directly."""
    pytest.importorskip("s3fs")
    directory = tmp_path_factory.mktemp("s3")
    with pytest.MonkeyPatch.context() as patch, s3_server(directory) as relay:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
            patch.setenv(name, str(directory / "none"))
        patch.delenv("AWS_PROFILE", raising=False)
        relay.options = options_for(relay.port)
        relay.files = fsspec.filesystem("s3", **options_for(relay.server_port))
        relay.files.mkdir("bucket")
        for path in logs.rglob("*.pb"):
            relay.files.pipe_file(f"bucket/logs/{path.relative_to(logs)}", path.read_bytes())
        yield relay


@pytest.fixture
def reports(monkeypatch):
    """Pass `reports.add` as `progress`."""

    class Reports(list):
        def add(self, done, text):
            self.append((done, text))

    monkeypatch.setattr(progress, "INTERVAL_S", 0)
    return Reports()
