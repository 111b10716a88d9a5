"""The environments beside the tests' own that `make test-packages` fills with real packages."""

from pathlib import Path

from tests.support.servers import NotInstalled, program


def python_of(name):
    python = Path(__file__).parents[2] / ".venv" / name / "bin/python"
    if not python.exists():
        raise NotInstalled(f"its packages are not installed (make .venv/{name}.installed)")
    return str(python)


def without_network(python):
    return [program("bwrap"), "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", python]
