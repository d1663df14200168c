# Every target does its own set-up, into .venv.
PYTHON ?= python3
VENV := .venv
READY := $(VENV)/ready-$(or $(ROS_DISTRO),wheels)
BUILD_INPUTS := pyproject.toml setup.py CMakeLists.txt package.xml $(wildcard cmake/* msg/* srv/*)

ifdef ROS_DISTRO
# colcon links these one by one, so a new one needs a build.
BUILD_INPUTS += $(wildcard surgwf_ros/*.py surgwf_ros/*/__init__.py)
RUN := . $(VENV)/bin/activate && . $(VENV)/colcon/install/local_setup.sh &&
else
RUN := . $(VENV)/bin/activate &&
endif

.PHONY: setup demo test lint benchmark demo-model
setup: $(READY)

demo: $(READY)
	$(RUN) surgwf demo --out out/demo --overwrite

lint: $(READY)
	$(RUN) ruff check . && ruff format --check . && mypy

# The node tests mostly wait, so several files run at once. One thread each keeps torch from fighting for cores.
test: lint
	$(RUN) PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 OMP_NUM_THREADS=1 pytest -p xdist -n 3 --dist loadfile

benchmark: $(READY)
	$(RUN) python -m benchmarks.speed $(CLIP)

demo-model: $(READY)
	$(RUN) surgwf simulate --out out/simulated --seed 0 --cases 24 --fps 1 --overwrite
	$(RUN) surgwf train out/simulated/dataset.yaml --out models/demo --steps 6500 --overwrite \
		--set recipe.learning_rate=0.001

$(READY): $(BUILD_INPUTS)
ifdef ROS_DISTRO
	$(PYTHON) -m venv --system-site-packages $(VENV)
	$(VENV)/bin/pip install --quiet "setuptools>=77,<80" "packaging>=24.2" wheel colcon-common-extensions
	SURGWF_MESSAGES=0 $(VENV)/bin/pip install --no-build-isolation --editable ".[test]"
	. $(VENV)/bin/activate && python -m colcon --log-base $(VENV)/colcon/log build --symlink-install \
		--build-base $(VENV)/colcon/build --install-base $(VENV)/colcon/install
else
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --editable ".[ros,test]"
endif
	touch $@
