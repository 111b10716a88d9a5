"""Installs packages that were written for Airflow or Dagster, without the orchestrator that they require."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from importlib import invalidate_caches, metadata
from importlib.util import find_spec
from pathlib import Path
from shutil import which
from typing import NamedTuple

from cauce.authoring.tasks.services.providers import BUILT_IN
from cauce.model.problems import Refusal, suggest


class Family(NamedTuple):
    """The packages that extend one orchestrator."""

    word: str
    """Each has it in its name."""
    replaced: tuple[str, ...]
    """What Cauce stands in for, and so never installs."""
    assumed: tuple[str, ...] = ()
    """Libraries that they use without requiring them, because the orchestrator brings them."""


_PROVIDER = "apache-airflow-providers-"
_FAMILIES = (
    Family(
        "airflow",
        (
            *("apache-airflow", "apache-airflow-core", "apache-airflow-task-sdk"),
            *(_PROVIDER + name for name in BUILT_IN),
        ),
        (
            *("asgiref", "attrs", "deprecated", "dill", "fsspec", "httpx", "lazy-object-proxy"),
            *("methodtools", "openlineage-python", "packaging", "pyjwt", "python-slugify", "structlog"),
            *("tabulate", "tenacity", "uuid6"),
        ),
    ),
    Family("dagster", ("dagster", "dagster-shared", "dagster-dbt"), ("packaging",)),
)
_UV = "uv>=0.10"
_REQUIREMENT = re.compile(r"([a-z0-9][\w.-]*)(\[[\w ,.-]*\])? *((?:[<>=!~]=?[\w.*+!]+,? *)*)", re.IGNORECASE)


class Wanted(NamedTuple):
    name: str
    package: str
    detail: str
    """Its extras and versions."""

    @property
    def is_built_in(self) -> bool:
        return any(self.package in family.replaced for family in _FAMILIES)


class Installed(NamedTuple):
    name: str
    version: str
    package: str


def parse(text: str) -> Wanted:
    """A name with neither ``airflow`` nor ``dagster`` in it is short for one of Airflow's own providers."""
    if not (found := _REQUIREMENT.fullmatch(text.strip())):
        raise Refusal(f"{text!r} is not a provider. Write it like amazon, amazon==9.2.0 or 'amazon[s3fs]'.")
    package = canonical_name(found[1].removeprefix("airflow.providers."))
    package = package if _family(package) else _PROVIDER + package
    return Wanted(_short(package), package, (found[2] or "") + found[3])


def installed() -> list[Installed]:
    invalidate_caches()
    announced = {
        each.dist.name for each in metadata.entry_points(group="apache_airflow_provider") if each.dist
    }
    found = {
        Installed(_short(package), each.version, package)
        for each in metadata.distributions()
        if (package := canonical_name(each.name or "")).startswith("dagster-") or each.name in announced
    }
    return sorted(each for each in found if not Wanted(each.name, each.package, "").is_built_in)


def install(wanted: Sequence[Wanted], upgrade: bool, constraint: Path | None) -> None:
    families = {family for each in wanted if (family := _family(each.package))}
    present = [each.package for each in installed()]
    requirements = [
        *(each.package + each.detail for each in wanted),
        *sorted(library for family in families for library in family.assumed),
        # An installer heeds only what it is asked for, and could break the rest.
        *present,
        *_requirements("cauce"),
    ]
    options = [f"--upgrade-package={each.package}" for each in wanted if upgrade]
    options += [f"--constraint={constraint}"] if constraint else []
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as excluded:
        print(*(package for family in _FAMILIES for package in family.replaced), sep="\n", file=excluded)
        excluded.flush()
        _uv("install", f"--excludes={excluded.name}", *options, *requirements)


def uninstall(unwanted: Sequence[Wanted]) -> None:
    present = {each.package: each.name for each in installed()}
    leaving = {each.package for each in unwanted}
    for each in unwanted:
        if each.package not in present:
            raise Refusal(f"{each.name} is not installed.{suggest(each.name, present.values())}")
        if users := [name for package, name in present.items() if _needs(package, each.package, leaving)]:
            raise Refusal(f"{each.name} is needed by {', '.join(users)}. Remove them together.")
    _uv("uninstall", *sorted(leaving))


def _needs(package: str, other: str, leaving: set[str]) -> bool:
    names = (re.split(r"[^\w.-]", line)[0] for line in _requirements(package))
    return package not in leaving and other in map(canonical_name, names)


def _requirements(package: str) -> Iterable[str]:
    return (line for line in metadata.requires(package) or () if not re.search(r";.*\bextra\b", line))


def _uv(command: str, *arguments: str) -> None:
    """Unlike pip, uv can leave a requirement out. It is large, so it is fetched when first needed."""
    program = [sys.executable, "-m", "uv"]
    if not find_spec("uv"):
        if find_spec("pip"):
            _run([sys.executable, "-m", "pip", "install", "--quiet", _UV], "pip could not install uv")
        elif found := which("uv"):
            program = [found]
        else:
            raise Refusal("This environment has neither pip nor uv. Install uv, and try again.")
    _run([*program, "pip", command, f"--python={sys.executable}", *arguments], f"uv could not {command} that")


def _run(command: list[str], failure: str) -> None:
    if subprocess.run(command, stdout=sys.stderr, check=False).returncode:
        raise Refusal(f"{failure}. Its reason is above.")


def _family(package: str) -> Family | None:
    return next((family for family in _FAMILIES if family.word in package.split("-")), None)


def canonical_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _short(package: str) -> str:
    """Return a provider's name as its import path has it."""
    return package.removeprefix(_PROVIDER).replace("-", ".") if package.startswith(_PROVIDER) else package
