"""Job files and grids: YAML whose values stay text, as flags do, for the settings to validate."""

from typing import Any

import yaml

from raywd.errors import UsageError
from raywd.settings.base import PathOrUri
from raywd.settings.job import named_settings
from raywd.storage import MissingError, locate

_LARGEST_FILE = 1 << 20


class _TextLoader(yaml.BaseLoader):
    """Plain YAML would read +02:00 as 120, and a deployment called NO as false."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def construct_scalar(self, node: Any) -> Any:
        is_null = node.style is None and node.value in ("", "~", "null")
        return None if is_null else super().construct_scalar(node)


def read_settings_file(path: PathOrUri) -> dict[str, Any]:
    location = locate(path)
    try:
        if location.stat().size > _LARGEST_FILE:
            raise UsageError(f"{path} is over {_LARGEST_FILE:,} bytes, too large for settings")
        return named_settings(yaml.load(location.read(), _TextLoader), str(path))
    except MissingError as error:
        raise UsageError(str(error)) from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UsageError(
            f"{path}{line}: {error.problem} (YAML is indented with plain spaces)"
        ) from None
    except (yaml.YAMLError, RecursionError) as error:
        raise UsageError(f"{path} is not YAML in UTF-8: {' '.join(str(error).split())}") from None
