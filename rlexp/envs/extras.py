"""Which optional extra brings a missing package."""

from rlexp.errors import Refusal

_EXTRAS = {
    "box2d": "box2d",
    "mujoco": "mujoco",
    "ale-py": "atari",
    "opencv": "atari",
    "imageio": "video",
    "pygame": "video",
}


def missing_extra(subject: str, error: Exception) -> Refusal:
    for package, extra in _EXTRAS.items():
        if package in str(error).lower():
            command = f"pip install '.[{extra}]'"
            needs = f"{package}, which is built with swig and g++" if extra == "box2d" else package
            return Refusal(f"{subject} needs {needs}. In rlexp's folder, run: {command}")
    return Refusal(f"{subject}: {error}")
