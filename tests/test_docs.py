import json
import re
from pathlib import Path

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
