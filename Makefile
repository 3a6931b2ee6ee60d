# The front door, a thin one over CMakePresets.json. `make help` lists the targets.
# Everything that is built or downloaded goes under build/, but for npm's node_modules.

PYTHON ?= python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

SHELL := bash
MAKEFLAGS += --no-print-directory
.DEFAULT_GOAL := build
# Several targets share one build folder and one virtual environment. Ninja does the parallel work.
.NOTPARALLEL:

VENV := build/venv
MODELS_VENV := build/models-venv
CLIENTS_VENV := build/clients-venv
WEB_TOOLS := build/web-tools
NPM_INSTALL := npm install --silent --no-package-lock --no-audit --no-fund --ignore-scripts
PIP_INSTALL := -m pip install --quiet --disable-pip-version-check
PYTEST := $(VENV)/bin/python -m pytest
FOREIGN_CPU := $(if $(filter x86_64,$(shell uname -m)),aarch64,x86_64)
CXX_FILES = $(shell find include src bindings tests bench -name '*.cc' -o -name '*.h' -o -name '*.cu')
SCRIPT_FILES := '{bindings,examples,tests,bench}/**/*.{ts,js,mjs}' 'examples/web/*.{html,css}' eslint.config.mjs

export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
export CCACHE_BASEDIR ?= $(CURDIR)
# pip and CMake default to different names for one compiler, which ccache would take for two.
ifeq ($(origin CXX),default)
export CXX := c++
endif
export ORT_DISABLE_TELEMETRY := 1
export HF_HUB_DISABLE_TELEMETRY := 1

.PHONY: help build demo test unit lint format deps cross test-cross test-foreign test-models test-clients test-diagnosis \
  test-sanitizers test-cuda fuzz sanitizer-tools bench bench-resources bench-operators bench-gemm bench-limits \
  bench-generate bench-bandwidth test-accuracy test-install test-all dist dist-python clean configure-tests models-venv \
  web test-web bench-web

help:  ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F'|' '{printf "%-17s%s\n", $$1, $$2}'

build: $(VENV)/build.stamp  ## Build the library, the executable and the Python module
	cmake --preset native --log-level=NOTICE
	cmake --build build/native --target samebit_cli samebit_python samebit_ort

demo: build  ## Build, and read a digit with the model in examples/
	build/native/samebit run examples/digits/model.onnx --input image=examples/digits/seven.npy

test: configure-tests  ## Run the C++ and Python tests
	cmake --build build/native
	ctest --test-dir build/native --parallel $(JOBS) --output-on-failure --no-tests=error
	SAMEBIT_EXECUTABLE=$(CURDIR)/build/native/samebit $(PYTEST) -q tests/python tests/release

unit: configure-tests  ## Run the unit tests of one folder, or some of them: ARGS='ops Trilu*'
	cmake --build build/native --target $(firstword $(ARGS))_test
	build/native/$(firstword $(ARGS))_test --gtest_brief=1 '--gtest_filter=$(or $(word 2,$(ARGS)),*)'

lint: $(VENV)/lint.stamp node_modules/.stamp configure-tests  ## Check formatting, the layers, clang-tidy, ruff, mypy, ESLint and tsc
	@tools/require.sh $(TOOLS_windows)
	@clang-format --dry-run --Werror $(CXX_FILES)
	ruff format --check .
	ruff check .
	mypy
	npx prettier --log-level warn --check $(SCRIPT_FILES)
	npx eslint .
	npx tsc
	python tools/layers.py
	python tools/tidy.py --jobs $(JOBS) build/native

format: $(VENV)/lint.stamp node_modules/.stamp  ## Format all C++, Python and TypeScript
	@clang-format -i $(CXX_FILES)
	ruff check --select I --fix .
	ruff format .
	npx prettier --log-level warn --write $(SCRIPT_FILES)

deps: $(VENV)/pyvenv.cfg  ## Gather the C++ dependencies in build/deps, for SAMEBIT_DEPS_DIR
	cmake -DDESTINATION=build/deps -P cmake/dependencies.cmake

cross: preset-aarch64 preset-riscv64  ## Build static executables for AArch64 and RISC-V

CROSS_PRESETS := clang $(FOREIGN_CPU) riscv64 armv7 windows macos-arm64 macos-x86_64
CROSS_MODEL_TESTS := tests/cross/test_real_models.py tests/cross/test_generation.py

test-cross: $(VENV)/test.stamp build $(CROSS_PRESETS:%=preset-%) models-venv  ## Check the bits on other CPUs, systems and compilers
	@tools/require.sh qemu-riscv64=qemu-user llvm-mca-19=llvm-19 debootstrap=debootstrap \
	  $(if $(filter aarch64,$(FOREIGN_CPU)),wine=wine /usr/lib/wine/wine64=wine64)
	$(PYTEST) -v tests/cross $(CROSS_MODEL_TESTS:%=--ignore %)
	$(MODELS_VENV)/bin/python -m pytest -v $(CROSS_MODEL_TESTS)

test-foreign: $(VENV)/test.stamp build preset-$(FOREIGN_CPU)  ## The part of test-cross that CI runs
	@tools/require.sh qemu-$(FOREIGN_CPU)=qemu-user
	$(PYTEST) -v tests/cross/test_machines.py -k $(FOREIGN_CPU)

web: $(VENV)/pyvenv.cfg $(WEB_TOOLS)/emscripten $(WEB_TOOLS)/binaryen node_modules/.stamp  ## Build the npm package in build/web, and the example page in build/web-page
	cmake --preset web --log-level=NOTICE
	cmake --build build/wasm
	$(WEB_TOOLS)/emscripten/bin/node bindings/js/build.ts

WEB_MODEL_TESTS := tests/web/test_models.py tests/web/test_transformers.py

test-web: web $(VENV)/test.stamp $(VENV)/web.stamp $(WEB_TOOLS)/node-20 build models-venv  ## Test that package in Node, Chromium and Firefox
	@tools/require.sh chromium=chromium firefox-esr=firefox-esr
	$(PYTEST) -v tests/web $(WEB_MODEL_TESTS:%=--ignore %)
	$(MODELS_VENV)/bin/python -m pytest -v $(WEB_MODEL_TESTS)

test-models: models-venv  ## Run real models, against ONNX Runtime and PyTorch
	$(MODELS_VENV)/bin/python -m pytest tests/models $(ARGS)

test-clients: models-venv $(CLIENTS_VENV)/requirements.stamp  ## Run programs that were written for ONNX Runtime, in eight languages
	$(CLIENTS_VENV)/bin/python $(PIP_INSTALL) .
	$(CLIENTS_VENV)/bin/python $(PIP_INSTALL) --force-reinstall ./compat/onnxruntime
	$(MODELS_VENV)/bin/python -m pytest -v tests/clients $(ARGS)

test-diagnosis: models-venv $(MODELS_VENV)/peers.stamp  ## Run diff and check on real models, emulated CPUs and a browser
	@tools/require.sh qemu-x86_64=qemu-user chromium=chromium npm=npm
	$(MODELS_VENV)/bin/python -m pytest -v tests/diagnosis $(ARGS)

test-sanitizers: sanitizer-tools  ## Run the unit tests under AddressSanitizer, UBSan and ThreadSanitizer
	cmake --preset address --log-level=NOTICE
	cmake --build build/address
	SAMEBIT_SEEDS=20 ctest --test-dir build/address --parallel $(JOBS) --output-on-failure -E _symbols
	cmake --preset thread --log-level=NOTICE
	cmake --build build/thread --target base_test cpu_test runtime_test selftest_test ort_abi_test
	SAMEBIT_SEEDS=10 ctest --test-dir build/thread --output-on-failure -R '^(base|cpu|runtime|selftest|ort_abi)$$'

NVCC = -DSAMEBIT_NVCC=$(abspath $(shell echo $(VENV)/lib/python*/site-packages/nvidia/cu13/bin/nvcc))
CUDA_TESTS := ctest --parallel $(JOBS) --output-on-failure -R '^(cuda|ops|cpu|selftest)$$' --test-dir

test-cuda: $(VENV)/test.stamp $(VENV)/cuda.stamp sanitizer-tools models-venv  ## Test the cuda back end on a stand-in for the GPU
	cmake --preset cuda --log-level=NOTICE $(NVCC)
	cmake --build build/cuda
	LD_LIBRARY_PATH=$(CURDIR)/build/cuda/stand_in $(CUDA_TESTS) build/cuda
	LD_LIBRARY_PATH=$(CURDIR)/build/cuda/stand_in PYTHONPATH=$(CURDIR)/build/cuda/python \
	  $(PYTEST) -v tests/cuda --ignore tests/cuda/test_real_models.py
	LD_LIBRARY_PATH=$(CURDIR)/build/cuda/stand_in $(MODELS_VENV)/bin/python -m pytest -v tests/cuda/test_real_models.py
	cmake --preset address --log-level=NOTICE $(NVCC)
	cmake --build build/address --target cuda_test ops_test cpu_test selftest_test
	LD_LIBRARY_PATH=$(CURDIR)/build/address/stand_in SAMEBIT_SEEDS=20 $(CUDA_TESTS) build/address

fuzz: sanitizer-tools configure-tests  ## Fuzz the readers of files, and graphs of all operators, for an hour
	cmake --build build/native
	cmake --preset address --log-level=NOTICE
	cmake --build build/address --target fuzzer
	python tests/fuzz/run.py $(ARGS)

sanitizer-tools: $(VENV)/pyvenv.cfg
	@tools/require.sh $(CLANG) /usr/lib/llvm-19/lib/clang/19/lib/linux=libclang-rt-19-dev \
	  llvm-symbolizer-19=llvm-19 /usr/include/gtest=libgtest-dev /usr/include/mpfr.h=libmpfr-dev

bench: models-venv $(MODELS_VENV)/peers.stamp  ## Time real models, against ONNX Runtime and OpenVINO
	$(MODELS_VENV)/bin/python bench/compare.py $(ARGS)

bench-web: web models-venv  ## Time real models in Chromium, against onnxruntime-web
	@tools/require.sh chromium=chromium
	$(NPM_INSTALL) --prefix $(WEB_TOOLS)/peer onnxruntime-web@1.31.1
	npx esbuild --log-level=warning bench/web/turns.ts --outdir=$(WEB_TOOLS)
	$(MODELS_VENV)/bin/python bench/browser.py $(ARGS)

bench-resources: models-venv  ## Measure load time, memory and idle CPU, against ONNX Runtime
	$(MODELS_VENV)/bin/python bench/resources.py $(ARGS)

bench-operators: models-venv  ## Time single operators, against ONNX Runtime
	$(MODELS_VENV)/bin/python bench/operators.py $(ARGS)

bench-gemm: models-venv  ## Time matrix products, against the CPU's peak
	$(MODELS_VENV)/bin/python bench/gemm.py $(ARGS)

bench-generate: models-venv $(CLIENTS_VENV)/requirements.stamp  ## Time text generation, against onnxruntime-genai and llama.cpp
	$(MODELS_VENV)/bin/python bench/generate.py $(ARGS)

bench-bandwidth: models-venv  ## Time decoding, against the memory's bandwidth
	$(MODELS_VENV)/bin/python bench/bandwidth.py $(ARGS)

bench-limits: models-venv  ## Time the refusals of the limits, and stopping a run
	$(MODELS_VENV)/bin/python bench/limits.py $(ARGS)

test-accuracy: configure-tests  ## Try the float32 math functions on all their arguments
	cmake --build build/native --target accuracy_sweep
	build/native/accuracy_sweep $(ARGS)

test-install: $(VENV)/test.stamp dist-python  ## Install with pip and with CMake, and use the result
	$(PYTEST) -v tests/install

test-all: test lint test-install test-cross test-models test-clients test-diagnosis test-web test-sanitizers test-cuda test-accuracy  ## Run every suite

DIST_CPUS := x86_64 aarch64 riscv64 armv7

dist: dist-python $(DIST_CPUS:%=dist-linux-%) preset-windows  ## Build the packages and the static executables, in build/dist
	x86_64-w64-mingw32-strip build/windows/samebit.exe -o build/dist/samebit-windows-x86_64.exe
	x86_64-w64-mingw32-strip build/windows/lib/samebit/onnxruntime.dll -o build/dist/onnxruntime.dll

# Each toolchain strips its own, since llvm-strip rejects the static executables of GNU ld.
dist-linux-%: TRIPLE = $*-linux-gnu
dist-linux-armv7: TRIPLE = arm-linux-gnueabihf
dist-linux-%: preset-%
	@tools/require.sh qemu-arm=qemu-user
	@mkdir -p build/dist
	$(TRIPLE)-strip build/$*/samebit -o build/dist/samebit-linux-$*
	qemu-$(firstword $(subst -, ,$(TRIPLE))) build/dist/samebit-linux-$* selftest

# The wheel is built from the source distribution, which proves that whole.
dist-python: $(VENV)/dist.stamp
	rm -rf build/dist-raw build/dist/samebit-*.{whl,tar.gz}
	mkdir -p build/dist-raw build/dist
	TMPDIR=$(CURDIR)/build/dist-raw python -m build --outdir build/dist-raw .
	mv build/dist-raw/*.tar.gz build/dist
	auditwheel repair --wheel-dir build/dist build/dist-raw/*.whl

clean:  ## Remove everything that was built
	rm -rf build

# Builds any preset: `make preset-riscv64-dynamic`.
preset-%: $(VENV)/pyvenv.cfg
	@tools/require.sh $(TOOLS_$(firstword $(subst -, ,$*)))
	cmake --preset $* --log-level=NOTICE
	cmake --build build/$* --target samebit_cli $(if $(filter windows macos-% android-% %-dynamic,$*),samebit_ort)

preset-macos-arm64 preset-macos-x86_64: $(VENV)/zig.stamp

CLANG := clang++-19=clang-19
TOOLS_clang := $(CLANG) /usr/lib/llvm-19/include/c++/v1=libc++-19-dev /usr/lib/llvm-19/lib/libc++abi.a=libc++abi-19-dev
TOOLS_aarch64 := aarch64-linux-gnu-g++=g++-aarch64-linux-gnu
TOOLS_riscv64 := riscv64-linux-gnu-g++=g++-riscv64-linux-gnu $(CLANG) ld.lld-19=lld-19
TOOLS_armv7 := arm-linux-gnueabihf-g++=g++-arm-linux-gnueabihf
TOOLS_windows := x86_64-w64-mingw32-g++-posix=g++-mingw-w64-x86-64-posix
TOOLS_macos := llvm-ar-19=llvm-19
TOOLS_x86_64 := x86_64-linux-gnu-g++=g++-x86-64-linux-gnu

configure-tests: $(VENV)/test.stamp
	cmake --preset test --log-level=NOTICE

# The .pth file lets the environment import the module of the native build.
$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV) || { rm -rf $(VENV); false; }
	@for site in $(VENV)/lib/python*/site-packages; do \
	  echo ../../../../native/python >$$site/samebit.pth; done
	@cmake --list-presets &>/dev/null || $(VENV)/bin/python $(PIP_INSTALL) cmake
	@command -v ninja >/dev/null || $(VENV)/bin/python $(PIP_INSTALL) ninja

$(VENV)/%.stamp: $(VENV)/pyvenv.cfg $(wildcard tools/requirements/*.txt)
	$(VENV)/bin/python $(PIP_INSTALL) -r tools/requirements/$*.txt
	@touch $@

# This wheel of onnx has its test cases as files. Only those are used.
$(VENV)/test.stamp: | $(VENV)/onnx-1.22.0
$(VENV)/onnx-1.22.0: | $(VENV)/pyvenv.cfg
	rm -rf $@.partial
	$(VENV)/bin/python $(PIP_INSTALL) --no-deps --no-compile --target $@.partial onnx==1.22.0
	mv $@.partial $@

# Real models are tested and timed on what a user gets from `pip install .`.
models-venv: $(MODELS_VENV)/requirements.stamp
	$(MODELS_VENV)/bin/python $(PIP_INSTALL) .

$(MODELS_VENV)/requirements.stamp: tests/models/requirements.txt
	$(PYTHON) -m venv $(MODELS_VENV)
	$(MODELS_VENV)/bin/python $(PIP_INSTALL) -r $<
	@touch $@

$(MODELS_VENV)/peers.stamp: bench/requirements.txt $(MODELS_VENV)/requirements.stamp
	$(MODELS_VENV)/bin/python $(PIP_INSTALL) -r $<
	@touch $@

# One environment of applications on samebit, and beside it a folder with the real ONNX Runtime.
$(CLIENTS_VENV)/requirements.stamp: tests/clients/requirements.txt
	$(PYTHON) -m venv $(CLIENTS_VENV)
	$(CLIENTS_VENV)/bin/python $(PIP_INSTALL) ./compat/onnxruntime -r $<
	$(CLIENTS_VENV)/bin/python $(PIP_INSTALL) --upgrade --no-deps --target $(CLIENTS_VENV)/real-ort \
	  $$(grep ^onnxruntime== tests/models/requirements.txt)
	@touch $@

node_modules/.stamp: package.json
	@tools/require.sh npm=npm
	$(NPM_INSTALL)
	@touch $@

CONDA = $(or $(shell command -v micromamba || command -v mamba || command -v conda),\
  $(error The WebAssembly tools come from conda-forge, and need micromamba, mamba or conda on PATH))
PACKAGES_emscripten := emscripten=4.0.9 nodejs=26
PACKAGES_binaryen := binaryen=121
PACKAGES_node-20 := nodejs=20

$(WEB_TOOLS)/%:
	$(CONDA) create --yes --quiet --prefix $(CURDIR)/$@ --override-channels --channel conda-forge \
	  $(PACKAGES_$*) || { rm -rf $@; false; }

.DELETE_ON_ERROR:
