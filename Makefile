# Every target installs what it needs. docs/development.md describes them.

CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/lutra
VENV := $(CACHE)/venv
PEERS := $(CACHE)/peers
# One test needs a locale that writes decimal commas.
LOCALES := $(CACHE)/locales
ZOO := $(CACHE)/zoo
# The environment with PyTorch. The extension module is built for it.
TORCH := $(ZOO)/venv
ACTIONLINT := $(CACHE)/actionlint
COREMLTOOLS := $(CACHE)/coremltools-9.0
BIN := build/release/bin
CXX_SOURCES = $(shell find backends benchmarks bindings color compiler examples host include kernels runtime tests tools \
                -type f \( -name '*.cc' -o -name '*.c' -o -name '*.mm' -o -name '*.h' \))

export CMAKE_CXX_COMPILER_LAUNCHER ?= ccache
export CMAKE_OBJCXX_COMPILER_LAUNCHER ?= ccache
export CCACHE_BASEDIR ?= $(CURDIR)
export CCACHE_NOHASHDIR ?= 1
export LUTRA_SYSROOTS ?= $(CACHE)/sysroots
export LUTRA_ARM_TOOLS ?= $(CACHE)/arm-tools
export LUTRA_DARWIN_SDK ?= $(CACHE)/darwin-sdk
export LUTRA_JARS ?= $(CACHE)/jars
export LUTRA_NEWER_XNNPACK ?= $(CACHE)/xnnpack-trixie
export LUTRA_ONNX_TESTS ?= $(CACHE)/onnx-1.21.0
export LUTRA_TORCHTUNE ?= $(CACHE)/torchtune-0.6.1
export LUTRA_SCIKIT_IMAGE ?= $(CACHE)/scikit-image-0.26.0
export LUTRA_PYTHON ?= $(TORCH)/bin/python
# Runs the commands that it reads, one from each line.
SIDE_BY_SIDE := xargs --max-procs=2 --max-lines=1 env
QEMU := qemu-aarch64 -L /usr/aarch64-linux-gnu
NEWER_QEMU := $(CACHE)/qemu-10.2/bin/qemu-execve-aarch64

# The framework's classes name annotations that are not published with them.
JAVAC = javac --release 11 -Xlint:all,-classfile,-processing -Werror -cp '$(LUTRA_JARS)/*'

# $(call compile,PRESET,TARGETS)
compile = cmake --preset $(1) --log-level=WARNING >/dev/null && cmake --build --preset $(1) --target $(2)
# $(call from_conda,FOLDER,PACKAGES): installs them once, where there is micromamba.
from_conda = test -e $(1)/bin || ! command -v micromamba >/dev/null || \
  micromamba create --quiet --yes --prefix $(1) --override-channels --channel conda-forge $(2)
# $(call shards,COMMAND): two lines for SIDE_BY_SIDE, which share the tests of one program.
shards = $(foreach index,0 1,"GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=$(index) $(1)")
# The C++ tests come in three programs, such as kernel_tests. A target for each builds only that one.
PARTS := kernel runtime compiler

.PHONY: build demo test test-arm64 test-sanitize test-zoo lint check-symbols format docs bench compare \
  compare-photo bench-compiler bench-peers bench-operators bench-cliffs peer-library clean python
.PHONY: bench-xnnpack test-newer-xnnpack estimate-neon extension test-python test-install wheel torch
.PHONY: fuzz test-threads coverage bench-scaling bench-accuracy bench-arm bench-arm-validation
.PHONY: arm-tools arm64 test-armv7 test-package test-size java jars test-java bench-jni test-apple test-coreml bench-budget
.PHONY: test-all test-programs test-python-api test-python-export test-arm64-command test-sanitize-faults
.PHONY: estimate-gpu bench-gpu test-swiftshader test-colors compare-colors bench-camera bench-zoo bench-tflite
.PHONY: test-darwin test-libcxx test-libcxx-native test-libcxx-arm64 test-gradle
.PHONY: test-sme2 test-sanitize-vulkan test-sanitize-command test-sanitize-onnx test-sanitize-fuzzers
.PHONY: $(foreach build,arm64 armv7 sanitize,$(PARTS:%=test-$(build)-%))
.NOTPARALLEL:

build:
	@scripts/install-packages build
	@$(call compile,release,lutra lutra-bench examples)

demo: build
	$(BIN)/lutra compile examples/upscale/upscale.onnx -o build/demo/upscale.lutra
	$(BIN)/lutra run build/demo/upscale.lutra -i examples/cat.png -o build/demo
	$(BIN)/upscale build/demo/upscale.lutra examples/cat.png build/demo/comparison.png
	$(BIN)/lutra grade examples/cat.png --lut examples/grade/dusk.cube -o build/demo/graded.png
	$(BIN)/learn_look examples/cat.png build/demo/graded.png build/demo/learned.cube build/demo/preview.png

test-programs:
	@scripts/install-packages build test
	@$(call compile,release,lutra lutra-bench examples lutra_tests safety_tests concurrency_tests lutra_peer \
	  darwin_thread_tests failing_vulkan posing_vulkan android_vulkan)

# These take a third of pytest's time, so they run beside the others.
ON_BACKENDS := test_backends.py or test_npu.py or test_arm_device.py
# test_backends.py runs these under Vulkan's validation layer, which would make another run a repeat.
VALIDATED := Vulkan.*:VulkanColors.*:VulkanFrames.*:VulkanIntegers.*:VulkanLayers.*:VulkanTiles.*:*/vulkan

test:
	@scripts/install-packages build test python
	@printf '$(MAKE) --no-print-directory %s\n' test-programs "python arm-tools $(LUTRA_ONNX_TESTS)" | $(SIDE_BY_SIDE)
	@mkdir -p $(LOCALES) && localedef -i de_DE -f UTF-8 $(LOCALES)/de_DE.UTF-8
	$(BIN)/concurrency_tests --gtest_brief=1
	$(BIN)/darwin_thread_tests --gtest_brief=1
	printf '%s\n' "$(VENV)/bin/pytest -m 'not slow' -k 'not ($(ON_BACKENDS))'" \
	  "$(VENV)/bin/pytest -m 'not slow' -k '$(ON_BACKENDS)'" "$(BIN)/safety_tests --gtest_brief=1" \
	  $(call shards,LOCPATH=$(LOCALES) $(BIN)/lutra_tests --gtest_brief=1 --gtest_filter=-$(VALIDATED)) | $(SIDE_BY_SIDE)

test-all:
	.ci/run --all

LARGEST_TABLES := LutBackward.AFlatPhoto*:*/LutOfSize.Forward/11
# Too slow to emulate. The rules are the compiler's, and run the same code on any CPU.
EMULATED := -PhotoSize.*:Rules.NeverChangeAResult:$(LARGEST_TABLES)

# $(call arm64_tests,PART,CPU,FILTER)
arm64_tests = $(QEMU) -cpu $(2) build/arm64-test/bin/$(1)_tests --gtest_brief=1 --gtest_filter=$(3)

test-arm64: $(PARTS:%=test-arm64-%) test-arm64-command test-sme2

# The three CPUs multiply bytes in three ways: plainly, as matrices, and as dot products. The
# later two also have half precision.
$(PARTS:%=test-arm64-%): test-arm64-%:
	@scripts/install-packages build test arm64
	@scripts/make-sysroot arm64 $(LUTRA_SYSROOTS)
	@$(call compile,arm64-test,$*_tests)
	printf '%s\n' $(call shards,$(call arm64_tests,$*,cortex-a53,$(EMULATED))) \
	  "$(call arm64_tests,$*,max,Int*:*Half*:*/xnnpack:SelfTest.Passes*)" "$(call arm64_tests,$*,neoverse-n1,Int*)" | $(SIDE_BY_SIDE)

SME_TESTS := build/arm64-test/bin/kernel_tests --gtest_brief=1 --gtest_filter=Sme.*

# Debian's qemu has no SME2. The vector lengths are in bytes.
test-sme2:
	@scripts/install-packages build test arm64
	@scripts/make-sysroot arm64 $(LUTRA_SYSROOTS)
	@$(call compile,arm64-test,kernel_tests)
	@$(call from_conda,$(CACHE)/qemu-10.2,qemu-execve-aarch64=10.2)
	@if test -e $(NEWER_QEMU); then \
	  printf '$(NEWER_QEMU) -L /usr/aarch64-linux-gnu -cpu max,sme-default-vector-length=%s $(SME_TESTS)\n' \
	    16 64 256 | $(SIDE_BY_SIDE); \
	else echo "Skipped: micromamba is needed to install qemu 10.2"; fi

# Whole models, the largest tables, and the photo-sized sums. Of those, only NEON's are worth emulating.
test-arm64-command: build python
	@scripts/install-packages test arm64
	@scripts/make-sysroot arm64 $(LUTRA_SYSROOTS)
	@$(call compile,arm64-test,lutra kernel_tests runtime_tests)
	$(call arm64_tests,runtime,cortex-a53,PhotoSize.*CpuPath)
	$(call arm64_tests,kernel,cortex-a53,$(LARGEST_TABLES))
	LUTRA="$(QEMU) -cpu cortex-a53 $(CURDIR)/build/arm64-test/bin/lutra" $(VENV)/bin/pytest -m portability

# The CPU library for arm64, built for size, and lutra-bench.
arm64:
	@scripts/install-packages build arm64
	@scripts/make-sysroot arm64 $(LUTRA_SYSROOTS)
	@$(call compile,arm64,all)

test-size: arm64 build python
	$(VENV)/bin/pytest tests/packaging/test_size.py -s

test-armv7: $(PARTS:%=test-armv7-%)

$(PARTS:%=test-armv7-%): test-armv7-%:
	@scripts/install-packages build test armv7
	@scripts/make-sysroot armhf $(LUTRA_SYSROOTS)
	@$(call compile,armv7,$*_tests)
	printf '%s\n' $(call shards,qemu-arm -L /usr/arm-linux-gnueabihf -cpu cortex-a9 build/armv7/bin/$*_tests \
	  --gtest_brief=1 --gtest_filter=$(EMULATED)) | $(SIDE_BY_SIDE)

test-package: build python
	@scripts/install-packages test
	@$(call compile,release,lutra_static lutra_shared)
	$(VENV)/bin/pytest tests/packaging/test_package.py tests/packaging/test_platforms.py

# The Java package and its library, for this machine's JVM. CameraX is only declarations.
java: jars
	@scripts/install-packages build
	@$(call compile,jni,lutra_jni heap_probe fake_android)
	rm -rf build/jni/classes
	$(JAVAC) -sourcepath tests/android/camerax/src/main/java -implicit:none \
	  -d build/jni/classes bindings/android/library/src/main/java/ai/lutra/*.java

test-java: java build python
	$(VENV)/bin/pytest tests/android

test-gradle: java build python
	$(VENV)/bin/pytest tests/android/test_gradle.py

jars:
	@scripts/install-packages java
	@scripts/fetch-jars $(LUTRA_JARS)

bench-jni: java build
	$(BIN)/lutra compile examples/upscale/upscale.onnx -o build/jni/upscale.lutra >/dev/null
	java -cp build/jni/classes -Djava.library.path=build/jni/lib benchmarks/CallCost.java build/jni/upscale.lutra

test-apple: build python
	@scripts/install-packages test objc clang arm64
	@$(call compile,gnustep,objc_tests)
	scripts/check-arc backends/coreml/apple.mm bindings/apple/*.mm
	$(VENV)/bin/pytest tests/apple

test-darwin: python torch
	@scripts/install-packages build libcxx llvm
	@scripts/make-sysroot arm64 $(LUTRA_SYSROOTS)
	@scripts/make-darwin-sdk $(LUTRA_DARWIN_SDK) $(VENV)/bin/pip || test $$? = 3
	$(VENV)/bin/pytest -s tests/darwin

test-libcxx: test-libcxx-native test-libcxx-arm64

LIBCXX_STAND_INS := Stand-ins: Debian's libc++ 19 for those of the NDK and Xcode, and glibc for their C libraries

test-libcxx-native: arm-tools
	@scripts/install-packages build test libcxx
	@$(call compile,libcxx,lutra_tests concurrency_tests)
	@echo "$(LIBCXX_STAND_INS)"
	build/libcxx/bin/concurrency_tests --gtest_brief=1
	printf '%s\n' $(call shards,build/libcxx/bin/lutra_tests --gtest_brief=1 --gtest_filter=-PhotoSize.*) | $(SIDE_BY_SIDE)

test-libcxx-arm64:
	@scripts/install-packages build test arm64 libcxx
	@scripts/make-sysroot arm64 $(LUTRA_SYSROOTS)
	@$(call compile,libcxx-arm64,runtime_tests)
	@echo "$(LIBCXX_STAND_INS), and qemu for the CPU"
	printf '%s\n' $(call shards,$(QEMU) -cpu cortex-a76 build/libcxx-arm64/bin/runtime_tests --gtest_brief=1 \
	  --gtest_filter=$(EMULATED)) | $(SIDE_BY_SIDE)

test-coreml: extension $(COREMLTOOLS)
	PYTHONPATH=$(COREMLTOOLS) $(TORCH)/bin/pytest tests/coreml

# Vulkan's loader would unload lavapipe, and what its globals point to would then look leaked.
SANITIZED := env LD_PRELOAD=libvulkan_lvp.so $(CURDIR)/build/sanitize/bin

test-sanitize: $(addprefix test-sanitize-,$(PARTS) vulkan faults command onnx fuzzers)

$(PARTS:%=test-sanitize-%): test-sanitize-%: arm-tools
	@scripts/install-packages build test clang
	@$(call compile,sanitize,$*_tests)
	printf '%s\n' $(call shards,$(SANITIZED)/$*_tests --gtest_brief=1 --gtest_filter=-PhotoSize.*:Vulkan*:*/vulkan) | $(SIDE_BY_SIDE)

test-sanitize-vulkan:
	@scripts/install-packages build test clang
	@$(call compile,sanitize,runtime_tests)
	printf '%s\n' $(call shards,$(SANITIZED)/runtime_tests --gtest_brief=1 --gtest_filter=$(VALIDATED)) | $(SIDE_BY_SIDE)

test-sanitize-faults:
	@scripts/install-packages build test clang
	@$(call compile,sanitize,safety_tests)
	LUTRA_TRIALS=2000 $(SANITIZED)/safety_tests --gtest_brief=1 --gtest_filter=*.In*:*Vulkan:FailedThread.*:Cache*:*Mutations

test-sanitize-command: python arm-tools
	@scripts/install-packages build test clang
	@$(call compile,sanitize,lutra)
	LUTRA="$(SANITIZED)/lutra" $(VENV)/bin/pytest -m bad_input --ignore tests/cli/test_onnx_suite.py

# It starts the command thousands of times. The ONNX fuzzer starts from the same models.
test-sanitize-onnx: python $(LUTRA_ONNX_TESTS)
	@scripts/install-packages build test clang
	@$(call compile,sanitize,lutra)
	LUTRA="$(SANITIZED)/lutra" $(VENV)/bin/pytest -m bad_input tests/cli/test_onnx_suite.py

test-sanitize-fuzzers: python $(LUTRA_ONNX_TESTS)
	@scripts/install-packages build test clang
	@$(call compile,sanitize,fuzzers)
	$(VENV)/bin/python scripts/fuzz.py --runs 2000

# make fuzz FILTER="onnx cube" SECONDS=60
SECONDS ?= 900
fuzz: python $(LUTRA_ONNX_TESTS)
	@scripts/install-packages build test clang
	@$(call compile,sanitize,fuzzers)
	$(VENV)/bin/python scripts/fuzz.py --seconds $(SECONDS) $(FILTER)

test-threads:
	@scripts/install-packages build test clang
	@$(call compile,threads,concurrency_tests darwin_thread_tests)
	build/threads/bin/concurrency_tests --gtest_brief=1
	build/threads/bin/darwin_thread_tests --gtest_brief=1

# It fails below 90% of the lines of either folder. Threads race on the counters, which leaves some
# branches with negative counts that gcovr cannot parse.
coverage: build python arm-tools $(LUTRA_ONNX_TESTS)
	@scripts/install-packages test coverage
	@$(call compile,coverage,lutra lutra_tests safety_tests)
	find build/coverage -name '*.gcda' -delete
	build/coverage/bin/lutra_tests --gtest_brief=1 --gtest_filter=-PhotoSize.*
	LUTRA_TRIALS=2000 build/coverage/bin/safety_tests --gtest_brief=1 --gtest_filter=Limits.*:*Mutations
	LUTRA=$(CURDIR)/build/coverage/bin/lutra $(VENV)/bin/pytest tests/cli --ignore tests/cli/test_limits.py -m 'not slow'
	for folder in runtime compiler; do \
	  gcovr build/coverage --gcov-ignore-parse-errors --filter $$folder/ --fail-under-line 90 || exit; \
	done

# The delegate again, against the interface that XNNPACK has had since 2024.
test-newer-xnnpack: extension
	@scripts/install-packages build test source
	@scripts/make-newer-xnnpack $(LUTRA_NEWER_XNNPACK) || test $$? = 3
	@if test -e $(LUTRA_NEWER_XNNPACK)/usr/lib/libXNNPACK.so; then \
	  $(call compile,newer-xnnpack,runtime_tests lutra) && \
	  build/newer-xnnpack/bin/runtime_tests --gtest_brief=1 --gtest_filter='*/xnnpack:SelfTest.Passes*' && \
	  LUTRA=$(CURDIR)/build/newer-xnnpack/bin/lutra $(TORCH)/bin/pytest tests/zoo/test_xnnpack.py -m 'not slow'; \
	else echo "Skipped: Debian 13's packages are out of reach"; fi

ON_SWIFTSHADER := VK_ICD_FILENAMES=$(CACHE)/swiftshader/vk_swiftshader_icd.json

# It compiles shaders slowly, and is the only driver here that samples YUV.
test-swiftshader: test-programs python
	@scripts/unpack-swiftshader $(CACHE)/swiftshader
	printf '$(ON_SWIFTSHADER) %s\n' "$(VENV)/bin/pytest tests/cli/test_backends.py -k '(outside and vulkan) or hardware_buffers'" \
	  $(call shards,$(BIN)/lutra_tests --gtest_brief=1 --gtest_filter=Vulkan*:*/vulkan:-VulkanPhotos.*) | $(SIDE_BY_SIDE)

# Leaves the package in build/release/python.
extension: build torch
	@$(call compile,release,lutra_python)

PYTHON_TESTS = $(TORCH)/bin/pytest tests/python tests/zoo/test_export.py tests/zoo/test_delegates.py -m 'not slow'
# PyTorch takes seconds to trace an open size or a whole architecture, and minutes for every operator.
SLOW_TO_TRACE := open_sizes or test_aten.py or test_export.py or test_delegates.py

test-python: test-python-api test-python-export

test-python-api: extension arm-tools $(LUTRA_TORCHTUNE)
	@scripts/install-packages test
	$(PYTHON_TESTS) -k 'not ($(SLOW_TO_TRACE))'

test-python-export: extension $(LUTRA_TORCHTUNE)
	@scripts/install-packages test
	$(PYTHON_TESTS) -k '$(SLOW_TO_TRACE)'

test-colors: extension
	@scripts/install-packages test video
	$(TORCH)/bin/pytest tests/colors

test-zoo: extension python arm-tools $(LUTRA_SCIKIT_IMAGE)
	@scripts/install-packages test
	LUTRA_ZOO=$(ZOO) $(TORCH)/bin/pytest tests/zoo
	@$(call compile,release,fake_ethos_u)
	$(VENV)/bin/pytest -m slow

# With the release build's compiler and flags, ccache has most of what pip builds.
wheel test-install: export CXX := c++
wheel test-install: export CMAKE_ARGS ?= -DCMAKE_COMPILE_WARNING_AS_ERROR=ON -DCMAKE_UNITY_BUILD=ON

wheel:
	@scripts/install-packages build python
	@scripts/make-venv $(CACHE)/packaging bindings/python/requirements-wheel.txt
	scripts/build-wheel $(CACHE)/packaging build/wheels

test-install: wheel torch
	scripts/check-install build/wheels/lutra-*.whl $(TORCH)

lint: python torch jars
	@scripts/install-packages build test bench clang objc
	@$(call compile,lint,lutra_schema lutra_tflite_schema lutra_shaders)
	@clang-format-19 --dry-run --Werror $(CXX_SOURCES)
	scripts/format-java $(LUTRA_JARS) --dry-run --set-exit-if-changed
	@scripts/make-venv $(CACHE)/workflow-lint .github/requirements.txt
	$(CACHE)/workflow-lint/bin/check-jsonschema --builtin-schema vendor.github-workflows .github/workflows/*.yml
	$(CACHE)/workflow-lint/bin/cibuildwheel --platform linux --print-build-identifiers >/dev/null
	@$(call from_conda,$(ACTIONLINT),actionlint=1.7.12 shellcheck)
	@if test -e $(ACTIONLINT); then PATH=$(ACTIONLINT)/bin:$$PATH actionlint .github/workflows/*.yml; \
	else echo "Skipped: micromamba is needed to install actionlint"; fi
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy --cache-dir $(CACHE)/mypy
	$(TORCH)/bin/mypy --cache-dir $(CACHE)/mypy-torch bindings/python/lutra examples/camera/*.py examples/enhance/adaint.py
	$(VENV)/bin/python scripts/check_layers.py
	$(VENV)/bin/python scripts/tidy.py build/lint --cache $(CACHE)/tidy $(addprefix --since ,$(LUTRA_BASE))

check-symbols: python
	@scripts/install-packages build clang
	@$(call compile,debug,microkernels)
	$(VENV)/bin/python scripts/check_isa_symbols.py build/debug
	@$(call compile,clang,microkernels)
	$(VENV)/bin/python scripts/check_isa_symbols.py build/clang --inlined

estimate-neon: python
	@scripts/install-packages clang arm64 llvm
	$(VENV)/bin/python scripts/estimate_neon.py

format: python jars
	@scripts/install-packages clang
	@clang-format-19 -i $(CXX_SOURCES)
	scripts/format-java $(LUTRA_JARS) --replace
	$(VENV)/bin/ruff format

# The text above the table stays as it is.
docs: build
	sed -i '/^## /,$$d' docs/operators.md
	$(BIN)/lutra operators >> docs/operators.md

# make bench FILTER=avx2/conv
bench:
	@scripts/install-packages build bench
	@$(call compile,release,kernel_benchmarks)
	$(BIN)/kernel_benchmarks --benchmark_counters_tabular=true --benchmark_filter='$(FILTER)' $(BENCH_FLAGS)

LUTRA_BUILD ?= build/release
COMPARE = LUTRA_CACHE=$(CACHE) $(VENV)/bin/python benchmarks/compare.py
COMPARE_FLAGS = --build $(LUTRA_BUILD) --only $(FILTER) $(BENCH_FLAGS)

# make bench-peers FILTER="resnet srvgg" BENCH_FLAGS="--peers ncnn --threads 1"
bench-peers: peer-library
	$(COMPARE) models int8 dynamic int4 $(COMPARE_FLAGS)

# It downloads trained classifiers, and needs the photos of LUTRA_CASES.
bench-accuracy: extension
	PYTHONPATH=build/release/python $(TORCH)/bin/python benchmarks/accuracy.py $(FILTER)

bench-operators: peer-library
	$(COMPARE) operators $(COMPARE_FLAGS)

bench-cliffs: peer-library
	$(COMPARE) cliffs $(COMPARE_FLAGS)

bench-xnnpack: peer-library
	$(COMPARE) xnnpack $(COMPARE_FLAGS)

bench-camera: peer-library
	@cmake --build $(LUTRA_BUILD) --target lutra_shared
	$(COMPARE) camera $(COMPARE_FLAGS)

bench-zoo: extension
	PYTHONPATH=build/release/python:tests/cli:tests/zoo $(TORCH)/bin/python benchmarks/compare_zoo.py $(ZOO)/fixed $(FILTER)

# make bench-tflite FILES="models/*.tflite"
bench-tflite: extension
	PYTHONPATH=build/release/python $(TORCH)/bin/python benchmarks/compare_tflite.py $(FILES)

bench-gpu: peer-library
	@scripts/install-packages test
	$(COMPARE) gpu $(COMPARE_FLAGS)

ESTIMATE = LUTRA_CACHE=$(CACHE) $(VENV)/bin/python benchmarks/estimate.py

# make bench-arm FILTER=resnet18 BENCH_FLAGS="--precisions half --steps --functions 10"
bench-arm: build arm64 python
	@scripts/install-packages llvm
	$(ESTIMATE) arm $(COMPARE_FLAGS)

bench-arm-validation: build python
	@scripts/install-packages arm64 llvm
	@cmake --build $(LUTRA_BUILD) --target lutra lutra_shared
	$(ESTIMATE) validation $(COMPARE_FLAGS)

# make estimate-gpu FILTER=depthwise BENCH_FLAGS="--runtimes Lutra --gpus adreno"
estimate-gpu: build python
	@scripts/install-packages test arm64
	@cmake --build $(LUTRA_BUILD) --target posing_vulkan
	LUTRA_CACHE=$(CACHE) $(VENV)/bin/python benchmarks/estimate_gpu.py $(COMPARE_FLAGS)

# make compare MODELS="a.onnx b.onnx:1x3x512x512"
MODELS ?= examples/upscale/upscale.onnx:1x3x256x256
compare: peer-library
	$(COMPARE) $(MODELS) $(COMPARE_FLAGS)

peer-library: build python
	@cmake --build $(LUTRA_BUILD) --target lutra lutra_peer

compare-photo: build
	@scripts/install-packages python
	@scripts/make-venv $(PEERS) benchmarks/requirements.txt
	$(PEERS)/bin/python benchmarks/compare_photo.py --only '$(FILTER)'

compare-colors: extension
	@scripts/install-packages video
	PYTHONPATH=build/release/python $(TORCH)/bin/python benchmarks/compare_colors.py --only '$(FILTER)'

bench-budget: extension
	@scripts/install-packages bench
	PYTHONPATH=build/release/python $(TORCH)/bin/python benchmarks/budget.py

bench-scaling: build python
	@scripts/install-packages bench
	$(VENV)/bin/python benchmarks/scaling.py

bench-compiler: build python
	$(VENV)/bin/python benchmarks/compile_time.py

python:
	@scripts/install-packages python
	@scripts/make-venv $(VENV) requirements-dev.txt

# They want an older NumPy than the other tests have.
arm-tools:
	@scripts/install-packages python
	@scripts/make-venv $(LUTRA_ARM_TOOLS) backends/arm/offline/requirements.txt

# Only its node tests are used, which the version in requirements-dev.txt leaves out.
$(LUTRA_ONNX_TESTS): | python
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --no-deps --no-compile --upgrade \
	  --target $@.partial onnx==1.21.0
	mv $@.partial $@

torch:
	@scripts/install-packages python
	@scripts/make-venv $(TORCH) tests/zoo/requirements.txt

# Only its CLIP transform is used, which needs none of its many dependencies.
$(LUTRA_TORCHTUNE): | torch
	$(TORCH)/bin/pip install --quiet --disable-pip-version-check --no-deps --no-compile --upgrade \
	  --target $@.partial torchtune==0.6.1
	mv $@.partial $@

# With those of its dependencies that the environment with PyTorch lacks.
$(COREMLTOOLS): | torch
	$(TORCH)/bin/pip install --quiet --disable-pip-version-check --no-deps --upgrade \
	  --target $@.partial coremltools==9.0 attrs==26.1.0 cattrs==26.2.1 pyaml==26.7.0
	mv $@.partial $@

# Only its sample photos are used.
$(LUTRA_SCIKIT_IMAGE): | torch
	$(TORCH)/bin/pip install --quiet --disable-pip-version-check --no-deps --no-compile --upgrade \
	  --target $@.partial scikit-image==0.26.0
	mv $@.partial $@

clean:
	rm -rf build
