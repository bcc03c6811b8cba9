PYTHON ?= python3
BIN := .venv/bin
PYTEST_FLAGS := --numprocesses auto --maxprocesses 4 --dist loadgroup
PROJECTS := $(notdir $(patsubst %/,%,$(dir $(wildcard projects/*/project.toml))))
NEWEST_TESTS := e2e/test_gradescope_setup.py $(foreach name,extraction intake download written_files,unit/test_$(name).py)
NEWEST_TESTS += engine/test_right_work.py engine/test_points.py
NEWEST_TESTS += engine/test_workbook.py engine/test_sandbox.py e2e/test_corridor_workbook.py

.PHONY: setup torch envs transformers demo term test test-long test-newest lint record audit bench bench-doctor site handout lab

setup: .venv/installed

torch: .venv/installed-torch

envs: .venv/installed-envs

transformers: torch
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[transformers]'

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) projects/launch.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-torch: .venv/installed
	PIP_CONSTRAINT=constraints.txt $(BIN)/python projects/install_torch.py
	touch $@

.venv/installed-envs: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[envs]'
	touch $@

.venv/installed-dev: .venv/installed-torch .venv/installed-envs
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/python reference/policy-evaluation/demo_class.py reports/out/submissions
	$(BIN)/rlgrade grade reports/out/submissions --project policy-evaluation --out reports/out $(GRADE_FLAGS)
	$(BIN)/rlgrade export reports/out --itemised --out-of 100

term: setup
	$(BIN)/python reference/parallel-evaluation/demo_term.py reports/term

test: .venv/installed-dev
	tests/system_packages.sh
	$(BIN)/pytest $(PYTEST_FLAGS) -m "not long and not downloads"

# Every lesson, a learner's way through the handout, a whole term, and whatever else trains or grades for long.
test-long: .venv/installed-dev
	tests/system_packages.sh
	$(BIN)/pytest $(PYTEST_FLAGS) -m long

# Notebooks, intake and grading on the newest Python that we support, and Gradescope's set-up, which downloads.
test-newest: .venv-newest/installed
	tests/system_packages.sh
	.venv-newest/bin/pytest $(PYTEST_FLAGS) $(NEWEST_TESTS:%=tests/%)

.venv-newest/installed: pyproject.toml constraints.txt .venv/installed
	"$$(tests/newest_python.sh "$(CURDIR)/.python-newest")" -m venv .venv-newest
	.venv-newest/bin/pip install --quiet --constraint constraints.txt --editable . \
		hypothesis ipykernel nbclient playwright pytest pytest-xdist
	touch $@

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff check --select D100,D101,D102,D103 src  # Every public name says what it does.
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy --platform win32 src/rlgrade/cli
	$(BIN)/mypy src projects/*.py assessments reference/*/*.py benchmarks
	# Each project is a package, so mypy reads it through a link with a name that Python can import.
	mkdir -p .venv/typed
	$(foreach name,$(PROJECTS),ln -sfn ../../projects/$(name) .venv/typed/$(subst -,_,$(name));)
	MYPYPATH=.venv/typed $(BIN)/mypy $(addprefix --package=,$(subst -,_,$(PROJECTS)))
	for name in $(PROJECTS); do $(BIN)/mypy reference/$$name/exercises || exit; done

audit: torch envs
	for name in $(PROJECTS); do $(BIN)/rlgrade audit $$name $(AUDIT_FLAGS) || exit; done

bench: .venv/installed-dev .venv-nbgrader/installed .venv-rliable/installed
	$(BIN)/python -m benchmarks $(PARTS)

.venv-nbgrader/installed: constraints.txt
	$(PYTHON) -m venv .venv-nbgrader
	grep -iE '^(jax|jaxlib|ml_dtypes|numpy|scipy)==' constraints.txt | xargs .venv-nbgrader/bin/pip install --quiet nbgrader==0.9.6 ipykernel
	touch $@

.venv-rliable/installed:
	$(PYTHON) -m venv .venv-rliable
	.venv-rliable/bin/pip install --quiet rliable==1.2.0 'arch<8' 'pandas<3'
	touch $@

bench-doctor: torch envs .venv-trainers/installed
	$(BIN)/python -m benchmarks.doctor $(PARTS)

.venv-trainers/installed: benchmarks/trainers/requirements.txt
	$(PYTHON) -m venv .venv-trainers
	.venv-trainers/bin/python projects/install_torch.py
	.venv-trainers/bin/pip install --quiet --requirement $<
	touch $@

.venv/installed-site: .venv/installed-torch .venv/installed-envs
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[site]'
	touch $@

site: .venv/installed-site
	$(BIN)/rlgrade site site

handout: .venv/installed-site
	$(BIN)/rlgrade handout course.zip $(HANDOUT_FLAGS)

lab: setup
	$(BIN)/pip install --quiet --constraint constraints.txt jupyterlab
	$(BIN)/jupyter lab

record: torch envs
	for name in $(PROJECTS); do $(BIN)/rlgrade record $$name || exit; done
