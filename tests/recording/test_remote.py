import socket
import threading

import pytest

from tests.recording.processes import closed_port, run_workloads, training_servers
from tfprof_widgets import ProfileError, capture_remote, list_runs, load
from tfprof_widgets.cli import main


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    names = [f"capture_servers.{name}" for name in ("one", "command", "busy", "while_sampled")]
    with training_servers(2) as addresses:
        environment = {"SERVERS": ",".join(addresses), "OWN_PORT": str(closed_port())}
        results = run_workloads(tmp_path_factory.mktemp("remote"), names, **environment)
    return lambda name: (*results[f"capture_servers.{name}"], [address.replace(":", "_") for address in addresses])


def test_a_running_process_is_sampled_with_progress(sampled):
    logdir, truth, hosts = sampled("one")
    profile = load(logdir)
    assert (profile.run, profile.hosts) == (truth["run"], hosts[:1])
    assert set(profile.steps()["name"]) == {"train_step"}
    assert profile.events(name="$").empty
    fractions = [done for done, _ in truth["progress"]]
    assert fractions == sorted(fractions)
    assert any(0 < done < 1 for done in fractions)
    assert sorted(path.name for path in logdir.iterdir()) == ["plugins", "truth.json"]


def test_the_command_samples_two_hosts_into_one_run_with_python_frames(sampled):
    logdir, truth, hosts = sampled("command")
    profile = load(logdir)
    assert truth["codes"] == [0]
    assert profile.run in truth["said"]
    assert (len(list_runs(logdir)), profile.hosts) == (1, sorted(hosts))
    assert set(profile.events(name="$time sleep")["host"]) == set(hosts)
    assert (logdir / "report.html").exists()


def test_a_server_that_is_being_profiled_already_is_reported(sampled):
    logdir, truth, hosts = sampled("busy")
    assert truth["all"]["raised"].startswith("ProfileError")
    assert "nothing else is profiling" in truth["all"]["raised"]
    assert f"only {hosts[1]} of the 2 addresses" in truth["some"]["said"]
    assert load(logdir / "some").hosts == hosts[1:]


def test_a_capture_that_was_refused_during_sampling_works_after_it(sampled):
    logdir, truth, _ = sampled("while_sampled")
    assert "already running" in truth["during"]["raised"]
    assert truth["after"] == {"said": "", "raised": ""}
    assert len(list_runs(logdir / "local")) == 1


def test_a_dead_address_exits_with_2_and_advice_and_writes_nothing(tmp_path, capsys):
    port = closed_port()
    assert main(["capture", f"127.0.0.1:{port}", "--logdir", str(tmp_path / "logs")]) == 2
    message = capsys.readouterr().err
    assert f"127.0.0.1:{port}: connection refused" in message
    assert f"server.start({port})" in message
    assert not any(tmp_path.iterdir())


def test_a_silent_port_and_a_web_server_are_each_named(tmp_path):
    def answer_as_http():
        with web.accept()[0] as connection:
            connection.recv(100)
            connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    with socket.create_server(("127.0.0.1", 0)) as silent, socket.create_server(("127.0.0.1", 0)) as web:
        threading.Thread(target=answer_as_http, daemon=True).start()
        addresses = [f"127.0.0.1:{listener.getsockname()[1]}" for listener in (silent, web)]
        with pytest.raises(
            ProfileError, match=f"{addresses[0]}: no answer in 3 s.\n.*{addresses[1]}: .* not speak gRPC"
        ):
            capture_remote(addresses, 100, tmp_path)


@pytest.mark.parametrize("address", ["", "127.0.0.1", "127.0.0.1:99999", "http://127.0.0.1:1", 6009])
def test_a_malformed_address_is_named(address):
    with pytest.raises(ProfileError, match="is not an address"):
        capture_remote(address)


@pytest.mark.parametrize("duration_ms", [0, 1.5, 2**31])
def test_a_bad_duration_is_named(duration_ms):
    with pytest.raises(ProfileError, match="duration"):
        capture_remote(f"127.0.0.1:{closed_port()}", duration_ms)
