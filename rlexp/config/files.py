"""Reading the YAML files that users write."""

from pathlib import Path

import yaml
from hydra._internal.core_plugins import file_config_source
from hydra.plugins.config_source import ConfigLoadError, ConfigResult
from omegaconf import DictConfig, ListConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rlexp.errors import Refusal

MAX_BYTES = 1_000_000


def read_yaml(path: Path) -> tuple[DictConfig | ListConfig, str]:
    """A file's content, and its text without any byte-order mark."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Refusal(f"{path} is over the limit of 1 MB for a config file.")
        text = path.read_text(encoding="utf-8-sig")
        return OmegaConf.create(text), text
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Refusal(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OmegaConfBaseException as error:
        raise Refusal(f"{path}: {error.full_key}: {str(error).splitlines()[0]}") from None
    except (yaml.YAMLError, AssertionError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or "it is not a YAML mapping"
        raise Refusal(f"{path}{where}: {problem}.") from None


class FileConfigSource(file_config_source.FileConfigSource):
    """Hydra's file source, except that a byte-order mark does not hide the `# @package` line.

    Under any other name Hydra would reject it when a launcher takes its state to another process.
    """

    def load_config(self, config_path: str) -> ConfigResult:
        path = Path(self.path, self._normalize_file_name(config_path))
        if not path.is_file():
            raise ConfigLoadError(f"Config not found : {path}")
        config, text = read_yaml(path)
        header = self._get_header_dict(text[:512])
        return ConfigResult(self.provider, f"{self.scheme()}://{self.path}", config, header)
