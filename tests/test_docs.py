"""The manual is true: its examples run, its generated parts are current, and it covers every public name."""

import inspect
import pydoc
import re
from functools import cache
from pathlib import Path

import griffe
import pytest
import yaml

import manual
import sparse_bandit_agents
import sparse_bandit_envs
import sparse_bandit_eval
from docstrings import arguments, described
from sparse_bandit_agents import estimators, find_agent
from sparse_bandit_agents.registry import BUILT_IN
from sparse_bandit_envs import ENVIRONMENTS, theory, wrappers
from support import ROOT, cli
from update_docs import refreshed

PAGES = sorted(path.relative_to(ROOT).as_posix() for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
GUIDES = [page for page in PAGES if re.match(r"README|docs/(tutorial|how-to)", page)]
# Their blocks repeat long studies, or set up another processor.
NOT_FOLLOWED = {"docs/benchmark.md", "docs/adaptive.md", "docs/store.md"}
PRINTS = {"README.md": "Bretagnolle", "docs/how-to/leaderboard.md": "MyAgent (this run)"}
AGENTS = {find_agent(name.removesuffix("-theory")) for name in BUILT_IN}
PACKAGES = (sparse_bandit_envs, sparse_bandit_agents, sparse_bandit_eval)
EXPORTS = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (*PACKAGES, estimators, wrappers)
    for name in module.__all__
}


@pytest.mark.parametrize("name", [name for name, value in EXPORTS.items() if callable(value)])
def test_a_public_signature_can_be_inspected(name):
    """It cannot if an annotation names, outside quotes, what only a type checker imports."""
    for function in [EXPORTS[name], *getattr(EXPORTS[name], "__dict__", {}).values()]:
        if inspect.isfunction(function):
            assert inspect.signature(function).parameters.keys() >= function.__annotations__.keys() - {
                "return"
            }


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [p for p in PAGES if manual.blocks(p) and p not in NOT_FOLLOWED])
def test_a_reader_can_follow_the_page(page, project, monkeypatch):
    manual.shrink(monkeypatch)
    Path("my_agent.py").write_text(manual.file_from("docs/how-to/agent.md", "my_agent.py"), encoding="utf-8")
    assert PRINTS.get(page, "") in manual.follow(page)


def test_a_guides_commands_stand_in_blocks_where_they_are_run():
    inline = re.compile(r"(?<!`)`((?:sparse-bandits|python|make|pip) [^`]+)`")
    assert [command for page in GUIDES for command in inline.findall(text(page))] == []


@pytest.mark.parametrize(
    "block",
    [
        "```sh\nsparse-bandits run --env Finite-v0 --agent setc\n```",
        "```sh\nsparse-bandits run --sedes 3\n```",
        "```sh\nmake dogs\n```",
        "```sh\nunknown-program\n```",
        "1. In a list:\n\n   ```python\n   1 / 0\n   ```",
        "```\nsparse-bandits list\n```",
    ],
)
def test_a_broken_block_is_noticed(block, project, monkeypatch):
    manual.shrink(monkeypatch)
    (project / "page.md").write_text(block)
    with pytest.raises(Exception, match=r"Not all ok|--sedes|dogs|unknown-program|by zero|nothing runs"):
        manual.follow(str(project / "page.md"))


@pytest.mark.parametrize(
    ("script", "given", "word"), [("head_to_head", "2", "mine"), ("lower_bound", "uniform 2", "KL")]
)
def test_the_other_short_scripts_run(script, given, word, project, monkeypatch, capsys):
    manual.shrink(monkeypatch)
    manual.shell(f"python scripts/examples/{script}.py {given}")
    assert word in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES)
def test_generated_tables_are_current_and_links_resolve(page):
    """On a code host. The site's build checks its own links, and their anchors."""
    assert refreshed(text(page)) == text(page), "Run scripts/maintenance/update_docs.py."
    for target in re.findall(r"\]\((?!\w+:)([^)#]+)", text(page)):
        assert ((ROOT / page).parent / target).exists()


@pytest.mark.parametrize("cls", sorted([*AGENTS, *ENVIRONMENTS.values()], key=str), ids=lambda c: c.__name__)
def test_every_argument_is_explained_and_nothing_else_is(cls):
    explained = {name for group in arguments(cls).values() for name in group}
    assert explained == set(inspect.signature(cls.__init__).parameters) - {"self"}
    assert explained >= described(cls, "Args").keys()


@pytest.mark.parametrize("env", ENVIRONMENTS.values())
def test_help_names_every_argument_of_an_environment_and_where_it_is_explained(env):
    named = set(described(env, "Args"))
    for place, names in re.findall(r'help\("(.*)"\)\n +(.*)', env.__doc__):
        assert set(names.split(", ")) <= described(pydoc.locate(place), "Args").keys()
        named.update(names.split(", "))
    assert named == set(inspect.signature(env.__init__).parameters) - {"self"}


def test_help_defines_an_agents_symbols():
    assert "ρ that of an expected reward" in find_agent("sa-lasso").__doc__


@cache
def sources():
    loader = griffe.GriffeLoader(search_paths=[ROOT, ROOT / "agents", ROOT / "scripts"])
    for package in PACKAGES:
        loader.load(package.__name__)
    return loader.modules_collection


def undocumented(name, exported):
    """The name and its public members that lack a docstring. A member may inherit one, or be listed."""
    home = inspect.isclass(exported) or inspect.isfunction(exported)
    source = sources()[f"{exported.__module__}.{exported.__name__}" if home else name]
    missing = [] if source.docstring else [name]
    if inspect.isclass(exported):
        ours = [cls for cls in exported.__mro__ if cls.__module__.startswith("sparse_bandit_")]
        members = [m for cls in ours for m in sources()[f"{cls.__module__}.{cls.__name__}"].members.values()]
        known = {member.name for member in members if member.docstring}
        known.update(*(described(cls, heading) for cls in ours for heading in ("Args", "Attributes")))
        missing += [f"{name}.{m}" for m in {member.name for member in members} - known if m[0] != "_"]
    return missing


def test_every_public_name_has_a_docstring():
    formulas = {f"theory.{name}": f for name, f in inspect.getmembers(theory, inspect.isfunction)}
    assert sorted(m for item in (EXPORTS | formulas).items() for m in undocumented(*item)) == []


def test_every_public_name_is_in_the_reference():
    shown = set(re.findall(r"(?m)^::: (\S+)", text("docs/api.md")))
    own_pages = [*AGENTS, *ENVIRONMENTS.values(), sparse_bandit_envs.__version__]
    assert {name for name, exported in EXPORTS.items() if exported not in own_pages} == shown


def test_every_agents_paper_is_in_the_bibliography():
    papers = {agent.about.paper.partition(", chapter")[0] for agent in AGENTS} - {"", "this project"}
    assert [paper for paper in papers if f"- **{paper}" not in text("docs/bibliography.md")] == []


def test_the_version_is_the_same_everywhere(tmp_path):
    (version,) = {package.__version__ for package in PACKAGES}
    assert cli("--version", cwd=tmp_path).stdout == f"sparse-bandits {version}\n"
    assert yaml.safe_load(text("CITATION.cff"))["version"] == version
    assert re.findall(r"(?m)^## (\d.*)", text("CHANGELOG.md"))[0] == version
