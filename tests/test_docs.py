"""Runs the manual's examples, each page in an empty folder."""

import re
import shlex
from pathlib import Path

import pytest

from cocgp.cli import _parser, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These need a board, a cluster or many minutes, so they are only parsed.
TOO_MUCH = re.compile(r"/dev/tty|--scheduler|cocgp reproduce|cocgp build --board|dask_jobqueue")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_scripts_run_as_written(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```(sh|console|python)\n(.*?)```", page.read_text("utf-8"), re.S)
    for language, block in blocks:
        if language == "python":
            code = compile(block, page.name, "exec")
            if not TOO_MUCH.search(block):
                exec(code, {"__name__": "__main__"})
        for line in re.findall(r"^\s*(?:\$ )?(cocgp .*)", block, re.M):
            words = shlex.split(line, comments=True)[1:]
            _parser().parse_args(words)
            assert TOO_MUCH.search(line) or main(words) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_lead_somewhere(page):
    text = page.read_text("utf-8")
    prose = re.sub(r"```.*?```", "", text, flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else []
        slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        assert not anchor or anchor in slugs, (path, anchor)
    for path in re.findall(r"\b(?:benchmarks|examples|tests|host|hdl|sim|boards)/[\w/.-]*\w", text):
        assert (ROOT / path).exists(), path
