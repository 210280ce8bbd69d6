"""As much of the W&B service as the real client needs, on 127.0.0.1, and records to send it."""

import gzip
import json
import re
import threading
from base64 import b64encode
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

from rlexp.record.writing import PENDING, write_summary

KEY = "0123456789" * 4
ENTITY = "team"


@dataclass
class Run:
    fields: dict = field(default_factory=dict)
    lines: list = field(default_factory=list)  # Only appended to, so a row sent twice shows.
    summary: dict = field(default_factory=dict)
    exit_code: int | None = None

    @property
    def rows(self):
        rows = map(json.loads, self.lines)
        return [{key: value for key, value in row.items() if key[0] != "_"} for row in rows]

    @property
    def returns(self):
        return [row["eval/return"] for row in self.rows]

    @property
    def config(self):
        return {key: each["value"] for key, each in json.loads(self.fields["config"]).items()}


class Service(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.runs, self.views, self.files, self.requests = {}, {}, {}, []
        self.silent_on = None  # Requests with this in their path get no answer.
        self.refusing = None  # And these get a 403.
        self.closed = threading.Event()

    def environment(self):
        """A login, with every address that the client knows pointed here."""
        return {
            "WANDB_API_KEY": KEY,
            "WANDB_BASE_URL": self.url,
            "WANDB_ERROR_REPORTING": "false",
            "WANDB_X_STATS_COREWEAVE_METADATA_BASE_URL": self.url,
            "WANDB_X_FILE_STREAM_TRANSMIT_INTERVAL": "1",  # Less counts as unset, which is 15.
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), self.url),
            **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1"),
        }

    def named(self, name):
        (run,) = (run for run in self.runs.values() if run.fields["displayName"] == name)
        return run

    def graphql(self, query, given):
        operation = re.search(r"(?:query|mutation)\s+(\w+)", query)[1]
        answer = getattr(self, f"_{operation}", None)
        return answer(given) if answer else {}

    def stream(self, run_id, body):
        run, files = self.runs[run_id], body.get("files", {})
        run.lines += files.get("wandb-history.jsonl", {}).get("content", [])
        for line in files.get("wandb-summary.json", {}).get("content", []):
            run.summary = json.loads(line)
        if body.get("complete"):
            run.exit_code = body["exitcode"]
        return {"exitcode": None, "limits": {}}

    def _Viewer(self, given):
        teams = {"edges": []}
        return {"viewer": {"id": "1", "entity": ENTITY, "username": "user", "teams": teams}}

    def _RunResumeStatus(self, given):
        run = self.runs.get(given["name"])
        bucket = run and {
            "id": given["name"],
            "name": given["name"],
            "config": run.fields["config"],
            "wandbConfig": '{"t": 1}',
            "summaryMetrics": json.dumps(run.summary),
            "historyLineCount": len(run.lines),
            "historyTail": json.dumps(run.lines[-1:]),
            "eventsLineCount": 0,
            "eventsTail": "[]",
            "logLineCount": 0,
        }
        return {"model": {"id": "1", "bucket": bucket}}

    def _UpsertBucket(self, given):
        run_id = given.get("name") or given["id"]
        run = self.runs.setdefault(run_id, Run())
        run.fields |= {key: value for key, value in given.items() if value is not None}
        bucket = {
            "id": run_id,
            "name": run_id,
            "displayName": run.fields["displayName"],
            "project": {"name": run.fields["project"], "entity": {"name": ENTITY}},
            "historyLineCount": len(run.lines),
        }
        return {"upsertBucket": {"bucket": bucket}}

    def _CreateRunFiles(self, given):
        files = [{"name": name, "uploadUrl": f"{self.url}/put/{name}"} for name in given["files"]]
        return {"createRunFiles": {"runID": given["run"], "uploadHeaders": [], "files": files}}

    def _ArtifactType(self, given):
        return {"project": None}

    def _CreateArtifact(self, given):
        """As if it were there already, so that the client has no more to send."""
        artifact = {"id": "1", "state": "COMMITTED", "artifactSequence": {}}
        return {"createArtifact": {"artifact": artifact}}

    def _UpsertView2(self, given):
        view_id = given.get("id") or f"view{len(self.views)}"
        self.views[view_id] = given | {"id": view_id}
        return {"upsertView": {"view": self.views[view_id]}}

    def _View(self, given):
        named = [
            {"node": view} for view in self.views.values() if view["name"] == given["viewName"]
        ]
        return {"project": {"allViews": {"edges": named}}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        service = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            body = gzip.decompress(body)
        service.requests.append(self.path)
        if service.silent_on and service.silent_on in self.path:
            service.closed.wait()
        elif service.refusing and service.refusing in self.path:
            self._reply(403, {"error": "permission denied"})
        elif self.path == "/graphql":
            request = json.loads(body)
            self._reply(200, {"data": service.graphql(request["query"], request.get("variables"))})
        elif self.path.endswith("/file_stream"):
            self._reply(200, service.stream(self.path.split("/")[-2], json.loads(body)))
        elif self.path.startswith("/put/"):
            service.files[self.path.removeprefix("/put/")] = body
            self._reply(200, {})
        else:
            self._reply(404, {})

    do_PUT = do_GET = do_CONNECT = do_POST

    def _reply(self, status, content):
        body = json.dumps(content).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with Service() as service:
        threading.Thread(target=service.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield service
        finally:
            service.closed.set()
            service.shutdown()


@pytest.fixture(name="service")
def logged_in_to_service(monkeypatch):
    with serving() as service:
        for name, value in service.environment().items():
            monkeypatch.setenv(name, value)
        yield service


def record(folder, returns, status="finished", seconds=1.0, **config):
    """Write a run that has a row for each of `returns`, over whatever the folder held."""
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    shape = {"num_envs": 2, "steps_per_update": 5, "samples_per_update": 10, "total_steps": 30}
    plain = {"seed": 0, "env": {"id": "Toy-v0"}, "wandb": {"mode": "auto", "group": "study"}}
    (folder / "config.yaml").write_text(yaml.dump(shape | plain | config))
    rows = (
        {"env_steps": 10 * n, "update": n, "train_seconds": seconds * n, "eval/return": value}
        for n, value in enumerate(returns, start=1)
    )
    (folder / "metrics.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    last = {"env_steps": 10 * len(returns), "eval_return": returns[-1]} if returns else {}
    write_summary(folder, PENDING | last | {"status": status})
    return folder


def holds_key(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    forms = KEY.encode(), b64encode(f"api:{KEY}".encode())
    return any(form in path.read_bytes() for path in files for form in forms)
