"""The environments beside the tests' own that `make test-packages` fills with real packages."""

from contextlib import contextmanager
from pathlib import Path

from tests.support.servers import NotInstalled, or_skip, program


def python_of(name):
    @contextmanager
    def found():
        python = Path(__file__).parents[2] / ".venv" / name / "bin/python"
        if not python.exists():
            raise NotInstalled(f"its packages are not installed (make .venv/{name}.installed)")
        yield str(python)

    yield from or_skip(found)


def without_network(python):
    @contextmanager
    def found():
        yield [program("bwrap"), "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", python]

    yield from or_skip(found)
