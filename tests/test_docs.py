import json
import re
import shlex
from importlib.util import find_spec
from pathlib import Path

import pytest
from support import do_without
from sweep.commands import rlexp

from rlexp.config.convert import to_tree
from rlexp.config.schema import Config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
FOUND = {"env.has_images", "env.source_hash", "network.source_hash", "algo.source_hash"}


def defaults():
    for name, value in to_tree(Config()).items():
        section = value if isinstance(value, dict) else {"": value}
        for key, default in section.items():
            yield f"{name}.{key}".rstrip("."), json.dumps(default).strip('"')


def test_the_config_reference_equals_the_schema():
    rows = re.findall(r"^\| `([\w.]+)` \| `(.*?)` \|", (ROOT / "docs/config.md").read_text(), re.M)
    elsewhere = ("wandb.", "launcher.", *FOUND)
    assert dict(rows) == {key: text for key, text in defaults() if not key.startswith(elsewhere)}


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
            slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in slugs, (page.name, path, anchor)


# These wait, or need what their page only describes. Tests of their own run them.
NEEDS_MORE = re.compile(r"rlexp (dashboard|sync|resume)|hydra/")


def commands(page):
    blocks = "".join(re.findall(r"^```sh\n(.*?)```", page.read_text(), re.M | re.S))
    lines = blocks.replace("\\\n", "").splitlines()
    wanted = (line for line in lines if line.startswith("rlexp ") and not NEEDS_MORE.search(line))
    return [shlex.split(line, comments=True)[1:] for line in wanted]


def made_small(arguments):
    if arguments[0] == "eval":
        return [*arguments, "--episodes", "2"]
    if arguments[0] not in ("train", "sweep"):
        return arguments
    if any(each.startswith("experiment=") for each in arguments):
        return [*arguments, "dry_run=true"]
    kept = [each for each in arguments if not each.startswith(("seed=", "total_steps="))]
    return [*kept, "total_steps=4096", "eval.points=1"]


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda p: p.name)
def test_a_pages_commands_run_in_order(page, monkeypatch):
    Path("examples").symlink_to(ROOT / "examples")
    Path("mine/experiment").mkdir(parents=True)
    for study in re.findall(r"^```yaml\n(fixed:.*?)```", page.read_text(), re.M | re.S):
        for path in ("study.yaml", "mine/experiment/study.yaml"):
            Path(path).write_text(study)
    monkeypatch.setattr("rlexp.analysis.report.report", lambda _: None)  # It takes seconds.
    for arguments in commands(page):
        result = rlexp(*made_small(arguments))
        assert result.status == 0, (arguments, result.text)


@pytest.mark.parametrize("path", sorted(ROOT.glob("conf/experiment/*")), ids=lambda p: p.stem)
def test_a_study_plans_every_cell(path):
    if "lunarlander" in path.read_text() and not find_spec("Box2D"):
        do_without("Box2D is not installed")
    result = rlexp("sweep", f"experiment={path.stem}", "dry_run=true")
    assert result.status == 0 and "Runs: " in result.text and "kipped" not in result.text
