"""The manual's links, and the names that it uses."""

import re
from collections import Counter
from dataclasses import fields
from pathlib import Path
from urllib.parse import unquote

import pytest
from typer.main import get_command

import engine
from engine.cli import app

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from headings. A heading that repeats gets -1, -2 and so on."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    names = Counter(re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{name}-{repeat}" if repeat else name for name, count in names.items() for repeat in range(count)}


def relative_links(page):
    return [link for link in re.findall(r"\]\(([^)\s]+)", prose(page)) if not re.match(r"\w+:", link)]


def broken_links(page):
    def resolves(link):
        file, _, anchor = unquote(link).partition("#")
        target = page.parent / file if file else page
        return target.exists() and (not anchor or anchor in anchors(target))

    return [link for link in relative_links(page) if not resolves(link)]


def options_of(command):
    own = {option for parameter in command.params for option in parameter.opts + parameter.secondary_opts}
    return own.union(*map(options_of, getattr(command, "commands", {}).values()))


@each_page
def test_every_relative_link_and_anchor_resolves(page):
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    (page := tmp_path / "a.md").write_text(
        "# The `a.csv` file\n[1](#the-acsv-file) [2](a.md#code) ![3](b.png) [4](https://b.invalid)\n```\n# code\n```\n"
    )
    assert broken_links(page) == ["a.md#code", "b.png"]


def test_the_readme_links_every_page():
    assert {ROOT / link.partition("#")[0] for link in relative_links(README)} >= set(PAGES) - {README}


@each_page
def test_the_source_files_that_a_page_names_exist(page):
    pattern = r"(?<![\w/])(?:engine|bench|tools|tests|examples|cuda|bindings)/[\w/]*(?:\.(?:py|cu|cuh|json))?"
    assert [name for name in re.findall(pattern, page.read_text("utf-8")) if not (ROOT / name).exists()] == []


def test_the_manual_names_every_option_setting_and_public_class():
    words = set(re.findall(r"[\w-]+", "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))))
    options = {option for option in options_of(get_command(app)) if option.startswith("--")}
    switches_on_by_default = {option.replace("--no-", "--") for option in options if option.startswith("--no-")}
    names = {*engine.__all__, *(field.name for field in fields(engine.Config))}
    assert (options - switches_on_by_default | names) - words == set()
