import re
import signal
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path

import pytest
from analysis.synthetic_runs import write_run

from rlexp.cli.dashboard import main
from rlexp.errors import Refusal


def get(port, path, **headers):
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    return response.status, response.read(), response.headers


def test_only_its_own_data_is_served_and_only_under_its_own_name(tmp_path, serve):
    write_run(tmp_path / "run")
    server = serve(tmp_path)
    address, port = server.socket.getsockname()
    assert address == "127.0.0.1"
    for path in ("/run/config.yaml", "/../run/config.yaml", f"/{tmp_path}/run/summary.json"):
        assert get(port, path)[0] == 404
    for host in ("example.test", f"localhost.example.test:{port}", ""):
        status, body, _ = get(port, "/data.json", Host=host)
        assert status == 403 and b"CartPole" not in body
    status, body, headers = get(port, "/data.json", Host="localhost:1")
    assert status == 200 and b"CartPole" in body
    assert get(port, "/data.json", **{"If-None-Match": headers["ETag"]})[:2] == (304, b"")


def test_a_folder_that_goes_away_leaves_the_last_data_and_says_so(tmp_path, serve):
    run = write_run(tmp_path / "run")
    port = serve(run).server_port
    run.rename(tmp_path / "moved")
    status, body, headers = get(port, "/data.json")
    assert status == 200 and b"CartPole" in body and "Cannot%20read" in headers["X-Problem"]


def test_bad_arguments_are_refused_by_name(tmp_path, serve):
    run = write_run(tmp_path / "run")
    cases = {
        "in use": ["--port", str(serve(run).server_port)],
        "65535": ["--port", "70000"],
        "absent": ["absent"],
        "expected RETURN": ["--target", "high"],
        "not a finite": ["--target", "nan"],
        "Did you mean CartPole-v1": ["--target", "CartPole-v0=5"],
    }
    for message, arguments in cases.items():
        with pytest.raises(Refusal, match=message):
            main([str(run), *arguments])


def test_the_command_serves_until_it_is_interrupted(tmp_path):
    command = [Path(sys.executable).with_name("rlexp"), "dashboard", write_run(tmp_path / "run")]
    with subprocess.Popen([*command, "--port=0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            port = re.search(r"127.0.0.1:(\d+)", process.stdout.readline())[1]
            assert b"CartPole" in get(int(port), "/data.json")[1]
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert not (tmp_path / "run" / "report").exists()
