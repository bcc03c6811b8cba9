"""The lessons, executed once, and the site that shows them."""

import ast
import json
import re
import sys
from functools import cache
from pathlib import Path
from urllib.parse import urldefrag, urljoin

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from support import PROJECTS, ROOT, write

from rlbase.errors import GraderError, UsageError
from rlgrade.assessment.shapes import LESSON_SEEDS
from rlgrade.publish.site import build_site
from rlgrade.publish.site.contents import groups_of

pytestmark = pytest.mark.xdist_group("lessons")
OWNERS = {file.stem: project for project in PROJECTS for file in sorted(project.folder.glob("lessons/*.ipynb"))}
LESSONS = list(OWNERS)
LESSON_PAGES = {name: f"projects/{project.name}/lessons/{name}.html" for name, project in OWNERS.items()}
PAGES = [re.sub(r"\.\w+$", ".html", page) for group in groups_of(ROOT) for page in group.pages]
each_lesson = pytest.mark.parametrize("name", LESSONS)

# IPython runs this before a lesson's first cell. Each kernel logs to a file that is named after its lesson.
# It imports only those of the slow libraries that its lesson does.
WATCHER = """
def _watch(folder, imports_of_lessons):
    import importlib, json, os, pathlib
    import matplotlib.figure

    lesson = pathlib.Path(os.environ["JPY_SESSION_NAME"]).stem
    log, imports = pathlib.Path(folder, f"{lesson}.jsonl"), imports_of_lessons.get(lesson, [])
    log.touch()
    if "scipy" in imports:
        import scipy.stats  # It seeds generators of its own as it loads, which are not the lesson's.

    def wrap(owner, name, kind, describe):
        real = getattr(owner, name)

        def watched(*arguments, **options):
            with log.open("a") as file:
                print(json.dumps([kind, describe(*arguments, **options)]), file=file)
            return real(*arguments, **options)

        setattr(owner, name, watched)

    seeders = {"jax.random": ("key", "PRNGKey"), "numpy.random": ("default_rng", "seed"), "torch": ("manual_seed",)}
    wanted = [module for module in seeders if module.partition(".")[0] in ("numpy", *imports)]
    for owner, names in {importlib.import_module(module): seeders[module] for module in wanted}.items():
        for name in names:
            wrap(owner, name, "seed", lambda seed=None, **_: None if seed is None else int(seed))
    labels = lambda figure, *_, **__: [[axes.get_xlabel(), axes.get_ylabel()] for axes in figure.axes]
    wrap(matplotlib.figure.Figure, "draw", "labels", labels)
"""


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    return tmp_path_factory.mktemp("logs")


@pytest.fixture(scope="module")
def site(tmp_path_factory, logs):
    imports = {name: sorted(imported(name)) for name in LESSONS}
    startup = {"profile_default/startup/watch.py": f"{WATCHER}\n_watch({str(logs)!r}, {imports!r})"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IPYTHONDIR", str(write(tmp_path_factory.mktemp("ipython"), startup)))
        patch.setenv("MPLBACKEND", "agg")  # Someone's own backend must not cost the site its figures.
        said = []
        start = build_site(ROOT, tmp_path_factory.mktemp("site"), said.append)
    assert [line for line in said if line.startswith("Warning")] == []
    return start.parent


@cache
def notebook(name):
    return nbformat.read(OWNERS[name].folder / "lessons" / f"{name}.ipynb", as_version=nbformat.NO_CONVERT)


def sources(name, kind):
    return [cell.source for cell in notebook(name).cells if cell.cell_type == kind]


def imported(name):
    """Return the packages that a lesson imports."""
    nodes = list(ast.walk(ast.parse("\n".join(sources(name, "code")))))
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    return {module.partition(".")[0] for module in modules}


@cache
def parsed(file):
    return BeautifulSoup(file.read_text("utf-8"), "html.parser")


def shown(site, name):
    return parsed(site / LESSON_PAGES[name]).article


def watched(logs, name, kind):
    entries = map(json.loads, (logs / f"{name}.jsonl").read_text().splitlines())
    return [value for logged, value in entries if logged == kind]


def defined(tree):
    return {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.ClassDef)}


@pytest.mark.parametrize("project", PROJECTS, ids=lambda project: project.name)
def test_the_lessons_cover_each_stage_once(project):
    names = [name for name in LESSONS if OWNERS[name] == project]
    numbered = [name for name in LESSONS if name != "rl-06b"]
    assert [f"rl-{number:02}" for number in range(len(numbered))] == numbered
    stages = [stage for name in names for stage in notebook(name).metadata.rlgrade.stages]
    assert stages == list(range(1, len(project.settings.stages) + 1))


@each_lesson
def test_a_lesson_is_a_valid_notebook_without_outputs(name):
    lesson = notebook(name)
    nbformat.validate(lesson)
    assert (lesson.nbformat, lesson.metadata.kernelspec.name) == (4, "python3")
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in lesson.cells)


@each_lesson
def test_a_prediction_is_followed_by_its_code_and_an_explanation(name):
    cells = notebook(name).cells
    questions = [index for index, cell in enumerate(cells) if cell.source.startswith("**Predict.**")]
    assert questions
    for index in questions:
        assert [cell.cell_type for cell in cells[index : index + 3]] == ["markdown", "code", "markdown"]
        assert not cells[index + 2].source.startswith("#")


@each_lesson
def test_a_lesson_ends_with_the_commands_for_its_stages(name):
    last = "\n".join(sources(name, "markdown")).rpartition("\n## ")[2]
    stages = re.findall(rf"^python3 projects/{OWNERS[name].name}/tests/check.py --stage (\d+)$", last, re.MULTILINE)
    assert last.startswith("Your stage\n") and list(map(int, stages)) == notebook(name).metadata.rlgrade.stages


@each_lesson
def test_the_worked_example_is_not_the_exercise_and_runs_without_rlgrade(name):
    tree = ast.parse("\n".join(sources(name, "code")))
    exercise = {name for file in OWNERS[name].template.glob("*.py") for name in defined(ast.parse(file.read_bytes()))}
    assert defined(tree) and not defined(tree) & exercise
    allowed = {*OWNERS[name].settings.libraries, "matplotlib", "numpy", "scipy", *sys.stdlib_module_names}
    assert imported(name) <= allowed


@each_lesson
@pytest.mark.long
def test_a_lesson_uses_the_seeds_that_it_declares(site, logs, name):
    declared = set(notebook(name).metadata.rlgrade.seeds)
    assert set(watched(logs, name, "seed")) == declared <= LESSON_SEEDS
    sentence = re.search(r"uses the seeds? ([^.]+)", " ".join(" ".join(sources(name, "markdown")).split()))[1]
    spans = re.findall(r"(\d+)(?: to (\d+))?", sentence)
    assert {seed for low, high in spans for seed in range(int(low), int(high or low) + 1)} == declared


@each_lesson
@pytest.mark.long
def test_figures_are_described_and_their_axes_labelled(site, logs, name):
    descriptions = [cell.metadata.alt for cell in notebook(name).cells if "plt.show()" in cell.source]
    assert descriptions and [image["alt"] for image in shown(site, name).select("img")] == descriptions
    labels = [label for figure in watched(logs, name, "labels") for axes in figure for label in axes]
    assert labels and all(labels)


@each_lesson
@pytest.mark.long
def test_a_lesson_runs_without_warnings(site, name):
    assert [output.text for output in shown(site, name).select(".stderr")] == []


@each_lesson
@pytest.mark.long
def test_decimals_in_the_prose_come_from_the_code(site, name):
    """Of the section in which they stand. An introduction's are the rules of its world."""

    def decimals(section, selector):
        return set(re.findall(r"-?\d+\.\d+", " ".join(part.text for part in section.select(selector))))

    sections = shown(site, name).select("section > section:has(> h2)")
    assert len(sections) > 4
    for section in sections:
        assert decimals(section, "p, li") <= decimals(section, "pre"), section.h2.text


@each_lesson
def test_a_lesson_has_the_depth_of_the_first_four(name):
    prose = "\n".join(sources(name, "markdown"))
    assert len(prose.split()) > 1600 and "\n## Questions\n" in f"\n{prose}"


@each_lesson
@pytest.mark.long
def test_the_answer_to_each_prediction_is_folded(site, name):
    answers = shown(site, name).select("details.answer")
    assert len(answers) == sum(text.startswith("**Predict.**") for text in sources(name, "markdown"))
    for answer in answers:
        assert answer.select(".cell_output") and answer.select(":scope > p") and not answer.h2
        assert not answer.has_attr("open") and "Predict." not in answer.text


@pytest.mark.long
def test_the_doctors_lesson_shows_what_it_says(site):
    assert not any(cell.get("outputs") for cell in nbformat.read(ROOT / "docs" / "debugging.ipynb", 4).cells)
    printed = " ".join(output.text for output in parsed(site / "docs/debugging.html").select(".cell_output"))
    expected = ["No fault found", "avoid reward", "['samples_mixed']", "A later reward", "A time limit", "no_fault"]
    assert [words for words in [*expected, "the same seed", "inconclusive"] if words not in printed] == []


@pytest.mark.long
def test_every_link_leads_to_a_page_and_a_heading(site):
    pages = {file.as_uri(): parsed(file) for file in site.rglob("*.html")}
    labs = [file.relative_to(ROOT) for file in ROOT.glob("projects/*/lessons/*.html")]
    assert labs and set(pages) == {(site / page).as_uri() for page in ["index.html", "search.html", *PAGES, *labs]}
    anchors = {address: {tag["id"] for tag in page.select("[id]")} for address, page in pages.items()}
    for address, page in pages.items():
        for link in page.select("article a[href]:not([href^=http])"):
            target, heading = urldefrag(urljoin(address, link["href"]))
            assert target in pages and (not heading or heading in anchors[target]), (address, link)


@pytest.mark.long
def test_next_leads_from_the_start_through_the_core_the_electives_and_the_manual(site):
    visited = [(site / "index.html").as_uri()]
    for page in ["index.html", *PAGES]:
        visited += [urljoin((site / page).as_uri(), link["href"]) for link in parsed(site / page).select("a.next-page")]
    assert visited[1:] == [(site / page).as_uri() for page in PAGES]
    projects = list(dict.fromkeys(page.split("/")[1] for page in PAGES if page.startswith("projects/")))
    assert projects[:4] == ["policy-evaluation", "learning-loop", "deep-rl", "language-models"]
    assert PAGES[0].endswith("rl-00.html") and {"docs/glossary.html", "docs/debugging.html"} < set(PAGES)
    for project in PROJECTS:
        assert all(projects.index(name) < projects.index(project.name) for name in project.settings.prerequisites)


@pytest.mark.long
def test_search_works_from_a_folder(site, browser):
    page = browser.new_page(offline=True)
    page.goto((site / "index.html").as_uri())
    page.fill(".sidebar-search", "Markov")
    page.press(".sidebar-search", "Enter")
    page.locator("ul.search a", has_text="Lesson 0").first.click()
    page.wait_for_url(re.compile("rl-00"))
    page.close()


@pytest.fixture(scope="module")
def tab(browser):
    page = browser.new_page(offline=True)
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or page.trouble.append(request.url))
    page.on("console", lambda message: page.trouble.append(message.text))
    return page


@pytest.mark.parametrize("path", ["index.html", *PAGES])
@pytest.mark.long
def test_a_page_needs_no_network_fits_a_phone_and_typesets_its_maths(site, tab, path):
    tab.trouble = []
    tab.set_viewport_size({"width": 375, "height": 800})
    tab.goto((site / path).as_uri())
    tab.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert tab.trouble == [] and tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    # Long code, tables and formulas scroll in their own boxes.
    assert tab.evaluate("document.documentElement.scrollWidth") <= 375
    assert tab.evaluate("[...document.querySelectorAll('article td')].every(cell => cell.clientWidth > 100)")
    name = Path(path).stem
    if name in LESSONS:
        formulas = re.findall(r"\$\$.+?\$\$|\$.+?\$", "\n".join(sources(name, "markdown")), re.DOTALL)
        typeset = tab.locator("math").evaluate_all(
            "all => all.map(m => m instanceof MathMLElement && m.scrollHeight > 0)"
        )
        assert formulas and typeset == [True] * len(formulas)
        assert re.findall(r"[$\\].*", " ".join(tab.locator("article p, article .formula").all_text_contents())) == []
        assert tab.locator("article .highlight .k").count()


def small_course(folder, *cells, readme="# Contract"):
    settings = 'schema = 1\ntitle = "Tiny"\nbrief = "brief.md"\nstages = []'
    files = {"brief.md": "# Brief", "projects/tiny/project.toml": settings, "projects/tiny/README.md": readme}
    if cells:
        files["projects/tiny/lessons/first.ipynb"] = nbformat.writes(new_notebook(cells=list(cells)))
    return write(folder, files)


def test_a_lesson_that_raises_fails_the_build_by_name(tmp_path):
    with pytest.raises(GraderError, match=r"(?s)projects/tiny/lessons/first.ipynb.*ZeroDivisionError: division"):
        build_site(small_course(tmp_path, new_code_cell("1 / 0")), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_small_course_runs_in_this_python_once_and_says_how_far_it_is(tmp_path, monkeypatch, capfd):
    other = {"argv": [sys.executable, "-c", "raise SystemExit(1)"], "display_name": "Other", "language": "python"}
    monkeypatch.setenv("JUPYTER_PATH", str(write(tmp_path / "j", {"kernels/python3/kernel.json": json.dumps(other)})))
    code = f"import sys; print(sys.prefix); print('ran', file=open({str(tmp_path / 'runs')!r}, 'a'))"
    readme = "# Contract\n\nSee [the settings](project.toml), `$HOME`, `[a](b)` and `$PATH`."
    said = []
    for title in ("# First", "# First, reworded"):
        course = small_course(tmp_path, new_markdown_cell(title), new_code_cell(code), readme=readme)
        out = build_site(course, tmp_path / "out", said.append).parent
    lesson = parsed(out / "projects/tiny/lessons/first.html").article
    assert "reworded" in lesson.h1.text and lesson.select_one(".output").text.strip() == sys.prefix
    assert (tmp_path / "runs").read_text() == "ran\n"
    assert said[:2] == ["Lesson 1 of 1 is ready: projects/tiny/lessons/first.ipynb", "Writing 4 pages."]
    assert capfd.readouterr().err == ""
    contract = parsed(out / "projects/tiny/README.html").article.p
    assert contract.text == "See the settings (projects/tiny/project.toml), $HOME, [a](b) and $PATH." and not contract.a


def test_a_link_to_nothing_fails_the_build(tmp_path):
    with pytest.raises(GraderError, match=r"projects/tiny/README\.md links to gone\.md"):
        build_site(small_course(tmp_path, readme="[Gone](gone.md)"), tmp_path / "out")


def test_a_file_in_the_place_of_the_site_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match="cannot be written"):
        build_site(small_course(tmp_path), tmp_path / "brief.md")


def test_without_sphinx_the_build_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sphinx", None)
    with pytest.raises(UsageError, match=re.escape("pip install '.[site]'")):
        build_site(ROOT, tmp_path)
