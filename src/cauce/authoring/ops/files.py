"""Finding and reading the files beside a job."""

from collections.abc import Sequence
from functools import reduce
from glob import glob
from pathlib import Path
from typing import Any

from cauce.authoring.ops.errors import DagsterInvariantViolationError
from cauce.model import bounds
from cauce.model.merging import merged


def file_relative_path(dunderfile: str, relative_path: str) -> str:
    return str(Path(dunderfile).parent / relative_path)


def config_from_files(config_files: Sequence[str]) -> dict[str, Any]:
    """Each may be a pattern. Later files win."""
    texts = []
    for pattern in config_files:
        if not (found := sorted(glob(str(pattern)))):  # noqa: PTH207 - the pattern may be absolute
            raise DagsterInvariantViolationError(f"No config file matches {str(pattern)!r}.")
        texts += [Path(path).read_bytes() for path in found]
    return config_from_yaml_strings(texts)


def config_from_yaml_strings(yaml_strings: Sequence[str | bytes]) -> dict[str, Any]:
    import yaml

    class Loader(yaml.SafeLoader):
        """Config has no dates, so what looks like one stays text."""

    Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
    try:
        documents = [one for text in yaml_strings for one in yaml.load_all(text, Loader) if one is not None]
    except yaml.YAMLError as error:
        raise DagsterInvariantViolationError(f"The config is not valid YAML: {error}") from None
    if not all(isinstance(one, dict) for one in documents):
        raise DagsterInvariantViolationError("Config must be a mapping, with keys such as `ops`.")
    for document in documents:
        bounds.check_data("The config", document)
    return reduce(merged, documents, {})
