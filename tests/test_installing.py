import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = "conf", "hydra_plugins", "rlexp"


def test_a_wheel_holds_every_file_and_runs_a_sweep_outside_the_checkout(tmp_path):
    for name in SOURCES:
        shutil.copytree(ROOT / name, f"source/{name}", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, "source")
    files = {
        path.relative_to("source") for name in SOURCES for path in Path("source", name).rglob("*.*")
    }
    venv.create("env", symlinks=True)
    (packages,) = Path("env").glob("lib/*/site-packages")
    pip = sys.executable, "-m", "pip", "--quiet"
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "./source"], check=True)
    (wheel,) = Path().glob("*.whl")
    subprocess.run([*pip, "--python", "env/bin/python", "install", "--no-deps", wheel], check=True)
    shutil.rmtree("source")
    homes = {path: packages / ("rlexp" if path.parts[0] == "conf" else "") / path for path in files}
    assert not [path for path, installed in homes.items() if not installed.exists()]

    # The dependencies are borrowed. A path in a .pth file does not bring the editable rlexp along.
    borrowed = [
        path for path in sys.path if Path(path).name == Path(site.getsitepackages()[0]).name
    ]
    (packages / "borrowed.pth").write_text("\n".join(borrowed))
    sweep = "env=cartpole", "num_envs=1,4", "total_steps=1024", "launcher.parallel=1"
    subprocess.run(["env/bin/rlexp", "sweep", *sweep, "output_dir=out"], check=True)
    assert Path("out/report/index.html").exists()
