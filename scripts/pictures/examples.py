"""Runs a page's Python and `lineuplab` commands. A `text` block straight after one holds what it prints."""

import io
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from typing import Any

from scripts.pictures.files import DOCS, ROOT

_FENCED = r"(?:(?!```).)*"
_EXAMPLE = re.compile(rf"(```(python|sh)\n({_FENCED})```\n)(?:\n```text\n{_FENCED}```\n)?", re.DOTALL)


def _command(line: str, folder: str) -> str:
    start = f"import sys; sys.path.insert(0, {str(ROOT)!r}); from app.cli import main; main()"
    arguments = [sys.executable, "-c", start, *shlex.split(line)[1:]]
    return subprocess.run(arguments, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def with_real_output(page: str) -> str:
    """The page, with what its examples print when they run in order beside the manual's files."""
    names: dict[str, Any] = {}

    def run(example: re.Match[str]) -> str:
        block, language, code = example.groups()
        with redirect_stdout(io.StringIO()) as printed:
            if language == "python":
                exec(code, names)
            # The server is started by the walks in the browser.
            elif code.startswith("lineuplab") and not code.startswith("lineuplab serve"):
                print(_command(code, folder), end="")
        output = "".join(f"{line.rstrip()}\n" for line in printed.getvalue().splitlines())
        return block + (f"\n```text\n{output}```\n" if output else "")

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(DOCS / "files", folder, dirs_exist_ok=True)
        return _EXAMPLE.sub(run, page)
