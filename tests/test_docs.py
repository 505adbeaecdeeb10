"""The manual's commands, links and names lead somewhere."""

import importlib
import pkgutil
import re
import shlex
from pathlib import Path

import pytest

from retint.training.config import load_config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands(page):
    """Whole lines of shell blocks, without the templates for clusters."""
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    lines = re.findall(r"^(?:retint |python -m launch\.)(.*)", blocks.replace("\\\n", ""), re.M)
    return [line for line in lines if "--coordinator" not in line]


@pytest.mark.parametrize("line", [line for page in PAGES for line in commands(page)])
def test_a_command_is_understood(line):
    name, *arguments = shlex.split(line, comments=True)
    command = importlib.import_module(f"launch.{name}").command
    flags = command.parse(arguments)
    assert command.prog == f"retint {name}"
    if name == "train":
        assert load_config(flags.config, flags.overrides)["method"]
    assert all((ROOT / word).exists() for word in arguments if word.startswith("examples/"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize(("paper", "package"), [("WACM", "wacm_jax"), ("UCapsNet", "capsnet_jax")])
def test_the_papers_map_names_real_functions(paper, package):
    section = (ROOT / "docs/papers.md").read_text("utf-8").split(f"\n## {paper}\n")[1]
    table = section.split("| In the paper |")[1].split("\n\n")[0]
    names = re.findall(r"`(\w+(?:\.\w+)+)`", re.sub("`retint .*", "", table))
    assert names
    for name in names:
        assert callable(pkgutil.resolve_name(name if "retint" in name else f"{package}.{name}"))
