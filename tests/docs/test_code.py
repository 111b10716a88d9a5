"""Follows each page of the manual, block by block, as a reader would."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from cauce.server.process import address
from cauce.server.relay.configuration import checked
from cauce.store.settings import read_configuration
from tests.support.command import Cauce, until
from tests.support.manual import PAGES

MARKS = {
    "sh": {"run", "exits", "server", "needs"},
    "python": {"file", "needs"},
    "yaml": {"file", "needs"},
    "diff": {"file"},
    "text": {"output"},
    "toml": set(),
    "json": set(),
}


class Reader:
    """Has a method for each language."""

    def __init__(self, page, folder, monkeypatch):
        self.folder, self.printed, self.servers = folder, "", []
        self._monkeypatch = monkeypatch
        self._commands = "".join(block.text for block in page.blocks if "run" in block.marks)

    def sh(self, block):
        subprocess.run(["bash", "-n"], input=block.text, text=True, check=True)
        if "run" not in block.marks or "needs" in block.marks:
            return
        if "server" in block.marks:
            self.servers.append(subprocess.Popen(["bash", "-c", f"exec {block.text}"], cwd=self.folder))
            until(lambda: address.find(Path(os.environ["CAUCE_HOME"])))
            return
        script = f"exec 3>&1 >&2; trap 'pwd >&3' EXIT\n{block.text}"
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script], cwd=self.folder, capture_output=True, text=True
        )
        assert done.returncode == int(block.marks.get("exits", 0)), done.stderr
        self.folder, self.printed = Path(done.stdout.strip()), done.stderr

    def text(self, block):
        if "output" in block.marks:
            lines = (".*".join(map(re.escape, line.split("..."))) for line in block.text.splitlines())
            assert re.search("(?m)" + r"\n(.*\n)*?".join(f"^{line}$" for line in lines), self.printed), (
                self.printed
            )

    def python(self, block):
        compile(block.text, block.place, "exec")
        if "needs" in block.marks or self._save_for_a_command(block):
            return
        cauce, file = Cauce(self.folder), block.marks["file"]
        found = cauce.json("inspect", file)
        assert (found["errors"], found["warnings"]) == ([], [])
        assert found["workflows"]
        for workflow in found["workflows"]:
            assert not workflow["tasks"] or cauce.run(file, workflow["id"])["state"] == "success"

    def yaml(self, block):
        yaml.safe_load(block.text)
        assert "needs" in block.marks or self._save_for_a_command(block), "No command uses it."

    def diff(self, block):
        file = self.folder / block.marks["file"]
        lines = block.text.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
        assert file.read_text().count(old) == 1
        file.write_text(file.read_text().replace(old, new))

    def toml(self, block):
        with self._monkeypatch.context() as patch:
            patch.setenv("CAUCE_CONFIG", str(Cauce(self.folder).write(block.text, "settings.toml")))
            assert checked(read_configuration()) == []

    def json(self, block):
        json.loads(block.text)

    def _save_for_a_command(self, block):
        Cauce(self.folder).write(block.text, block.marks["file"])
        return block.marks["file"] in self._commands


@pytest.mark.parametrize("page", [page for page in PAGES if page.blocks], ids=lambda page: page.name)
def test_the_page_can_be_followed(page, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("CAUCE_PORT", "0")
    reader = Reader(page, tmp_path, monkeypatch)
    try:
        for block in page.blocks:
            print(block.place)
            assert block.language in MARKS, "Give the block one of these languages."
            assert block.marks.keys() <= MARKS[block.language]
            getattr(reader, block.language)(block)
    finally:
        for server in reader.servers:
            server.terminate()
            server.wait(60)
