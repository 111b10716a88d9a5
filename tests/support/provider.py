"""npm's `oidc-provider`, on loopback."""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.servers import NotInstalled, free_port

SECRET = "the-client-secret"
_FOLDER = Path(__file__).parents[1] / "server" / "provider"


@contextmanager
def providing(url, monkeypatch):
    """Run it for the server that will be at `url`, and put that server's settings in the environment."""
    if not (shutil.which("node") and shutil.which("npm")):
        raise NotInstalled("The OIDC provider needs Node.js and npm")
    if not (_FOLDER / "node_modules").exists():
        subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit"], cwd=_FOLDER, check=True)
    port = free_port()
    for name, value in {
        "PUBLIC_URL": url,
        "OIDC_ISSUER": f"http://127.0.0.1:{port}",
        "OIDC_CLIENT_ID": "cauce",
        "OIDC_CLIENT_SECRET": SECRET,
        "OIDC_LABEL": "Example",
        "OIDC_ROLES": "platform=admin, staff=viewer, lost=no_such_role",
    }.items():
        monkeypatch.setenv(f"CAUCE_{name}", value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    command = ["node", "provider.js", str(port), f"{url}/api/sign-in/oidc/callback", SECRET]
    with subprocess.Popen(command, cwd=_FOLDER, stdout=subprocess.PIPE, text=True) as provider:
        try:
            assert "listening\n" in provider.stdout
            yield
        finally:
            provider.kill()
