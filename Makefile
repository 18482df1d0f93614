# Each target creates what it needs. Delete .venv and build to start afresh.
SHELL := bash
.SHELLFLAGS := -eo pipefail -c
.ONESHELL:
.PHONY: demo kernels kernel-list test soak lint format ros models benchmark benchmark-sam benchmark-commands benchmark-services settings arm

PYTHON ?= python3
VENV ?= .venv
WHEELS ?= kilted
BIN := $(abspath $(VENV))/bin
YCB ?= $(SAL_ROS_DATA)/ycb
COCO ?= $(SAL_ROS_DATA)/coco
HOLOLENS ?= $(SAL_ROS_DATA)/hololens
NYU ?= $(SAL_ROS_DATA)/nyu
STREAM ?= $(SAL_ROS_DATA)/redkitchen-30hz
# A requirement that chooses the build of PyTorch, such as a CPU one.
TORCH ?=
WORKSPACE ?= build/ros
ARM ?= build/arm
PIP := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check
# ROS's own extensions were built for the system's NumPy, so that version has to stay.
HELD := $(if $(ROS_DISTRO),numpy==$(shell $(PYTHON) -c 'import numpy; print(numpy.__version__)'))
# The venv has every package, and kernels come from the user's cache.
BARE_BUILD := -DSAL_ROS_FETCH_PACKAGES=OFF -DSAL_ROS_COMPILE_KERNELS=OFF -DBUILD_TESTING=OFF

define ENTER_WORKSPACE
source $(BIN)/activate
if [ -e $(WORKSPACE)/install/setup.bash ]; then
  export AMENT_PREFIX_PATH=$${AMENT_PREFIX_PATH:-$$VIRTUAL_ENV}
  source $(WORKSPACE)/install/setup.bash
fi
endef

demo: $(VENV)/.product
	$(BIN)/sal-ros demo

kernels: $(VENV)/.dev
	PYTHONPATH=. $(BIN)/python cmake/compile_kernels.py

# The first pass fills the cache.
kernel-list: $(VENV)/.dev
	echo {} > sal_ros/runtime/kernel_list.json
	for pass in 1 2; do PYTHONPATH=. $(BIN)/python cmake/list_kernels.py; done

test: $(VENV)/.dev ros
	@$(ENTER_WORKSPACE)
	python -m pytest $(ARGS)

soak: $(VENV)/.dev ros
	@$(ENTER_WORKSPACE)
	PYTHONPATH=test:$$PYTHONPATH python -m benchmarks.soak $(ARGS)

benchmark-services: $(VENV)/.dev ros
	@$(ENTER_WORKSPACE)
	PYTHONPATH=test:$$PYTHONPATH python -m benchmarks.services

lint: $(VENV)/.dev
	@source $(BIN)/activate
	ruff check . scripts/*
	ruff format --check . scripts/*
	mypy
	lint-imports --no-cache

format: $(VENV)/.dev
	$(BIN)/ruff format . scripts/*
	$(BIN)/ruff check --fix . scripts/*

settings: $(VENV)/.product
	$(BIN)/python docs/settings_table.py

benchmark: $(VENV)/.dev build/contrib
	PYTHONPATH=build/contrib $(BIN)/python -m benchmarks.compare $(SAL_ROS_DATA) docs/comparison.png
	$(BIN)/python -m benchmarks.stream $(SAL_ROS_DATA) $(STREAM)
	$(BIN)/python -m benchmarks.fixed_classes $(SAL_ROS_DATA)
	$(BIN)/python -m benchmarks.costs $(SAL_ROS_DATA)/washington/kitchen_small/kitchen_small_1

# SAM's automatic masks take more than a minute for each frame.
benchmark-sam: $(VENV)/.dev
	$(BIN)/python -m benchmarks.learned_peer $(SAL_ROS_DATA)

benchmark-commands: $(VENV)/.dev
	$(BIN)/python -m benchmarks.commands $(ARGS)

arm:
	PYTHON=$(PYTHON) benchmarks/arm.sh $(ARM)

models: $(VENV)/.product
	$(PIP) -e '.[training]' $(HELD)
	$(BIN)/python -m training.fit $(SAL_ROS_DATA)/osd-learn $(YCB) $(COCO) $(HOLOLENS) $(NYU) build/models $(ARGS)
	$(BIN)/python -m training.vocabulary

# The nodes import the colcon install, not the checkout, so this runs before every test.
ros: $(VENV)/.dev
	@source $(BIN)/activate
	if [ -z "$$ROS_DISTRO" ]; then
	  if ! $(MAKE) --no-print-directory --silent $(VENV)/.ros-$(WHEELS); then
	    echo "No ROS 2 is sourced, and its wheels need x86-64 Linux, CMake and a C++ compiler."
	    [ -z "$$CI" ] && exit 0 || exit 1
	  fi
	  export AMENT_PREFIX_PATH=$$VIRTUAL_ENV
	  stand_ins="$(abspath $(dir $(wildcard test/interfaces/*/package.xml)))"
	fi
	# From a copy, because CMake refuses a venv that lies inside the source folder.
	rm -rf $(WORKSPACE)/{src,install}
	mkdir -p $(WORKSPACE)/src
	cp -a $(wildcard CMakeLists.txt package.xml cmake config launch msg srv sal_ros scripts) $(WORKSPACE)/src
	touch $(WORKSPACE)/../COLCON_IGNORE
	cd $(WORKSPACE)
	echo "Building the ROS package in $(WORKSPACE), which takes a minute the first time."
	colcon build --paths src $$stand_ins --cmake-args $(BARE_BUILD) > colcon.log 2>&1 \
	  || { cat colcon.log; exit 1; }

# This OpenCV has Selective Search. It cannot share a venv with the plain one.
build/contrib: | $(VENV)/pyvenv.cfg
	$(PIP) --no-deps --target $@ opencv-contrib-python-headless

# With ROS sourced, the venv sees the system's packages.
$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(if $(ROS_DISTRO),--system-site-packages) $(VENV)
	touch $(VENV)/COLCON_IGNORE

$(VENV)/.product: pyproject.toml | $(VENV)/pyvenv.cfg
	$(PIP) -e . $(HELD)
	touch $@

$(VENV)/.dev: pyproject.toml | $(VENV)/pyvenv.cfg
	$(PIP) -e '.[dev]' $(HELD) $(TORCH)
	touch $@ $(VENV)/.product

$(VENV)/.ros-%: requirements/ros-%.txt
	cmake --version > /dev/null
	c++ --version > /dev/null
	$(PIP) -r $<
	# The wheels hard-code the include path of the machine that built them.
	sed -i 's#"/opt/python/[^"]*"#""#' $(VENV)/share/*/cmake/export_*__rosidl_generator_pyExport.cmake
	touch $@
