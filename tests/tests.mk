# The test programs, and the targets that run them.

.PHONY: check test test-long test-sanitized test-long-sanitized test-gpu test-gpu-long test-programs
.PHONY: run-quick-tests run-tests run-long-tests run-gpu-tests

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))
CONFORMANCE := $(call objects,$(wildcard tests/conformance/*.c)) $(CORE)
EMULATED := $(patsubst %,$(BUILD)/obj/emulated/%.o,$(CUDA_SOURCES)) \
	$(call objects,$(wildcard tests/emulator/*.c))
EMULATED_FLAGS = -x c++ -std=c++17 $(PIC) -Itests/emulator $(INCLUDES) $(WARNINGS) -Wno-unknown-pragmas \
	-O1 -g1 $(EXACT) -fno-strict-aliasing
PYTHON ?= $(firstword $(wildcard .deps/venv/bin/python) python3)
# Tests spend much of their time waiting for mpirun and for the disk, so workers outnumber few cores.
WORKERS ?= $(call ask,echo $$(($(CORES) < 4 ? 2 * $(CORES) : 8)))
PYTEST_FLAGS ?= $(if $(call ask,$(PYTHON) -c 'import xdist; print(1)'),-n $(WORKERS) --maxschedchunk 1)
PYTEST = WARPKIN_BUILD=$(abspath $(BUILD)) WARPKIN_SANITIZED=$(SANITIZE) \
	OPENBLAS_NUM_THREADS=1 $(PYTHON) -m pytest $(PYTEST_FLAGS)

$(BUILD)/tests/conformance: $(CONFORMANCE) $(KERNELS)
	@mkdir -p $(@D)
	$(LINK) $(CUDA_LIBS) -lm

$(BUILD)/tests/conformance-emulated: $(CONFORMANCE) $(HOST_KERNELS) $(EMULATED)
	@mkdir -p $(@D)
	$(LINK) -lstdc++ -lm

$(BUILD)/tests/warpkin-emulated: $(PROGRAM) $(HOST_KERNELS) $(EMULATED)
	@mkdir -p $(@D)
	$(LINK) $(MPI_LIBS) $(IO_LIBS) -lstdc++ -lm

$(BUILD)/tests/transform: $(call objects,tests/transform.c) $(CORE) $(KERNELS)
	@mkdir -p $(@D)
	$(LINK) $(CUDA_LIBS) -lm

$(BUILD)/obj/emulated/libwarpkin.o: $(HOST_KERNELS) $(EMULATED) $(PROGRAM) $(INTERFACE)
	$(combine)

$(BUILD)/tests/libwarpkin-emulated.so: $(BUILD)/obj/emulated/libwarpkin.o
	@mkdir -p $(@D)
	$(LINK_SHARED) $(MPI_LIBS) $(IO_LIBS) -lstdc++ -lm

$(BUILD)/tests/repeat: $(call objects,tests/bench/repeat.c) $(KERNELS) $(filter-out %/cmd/main.c.o,$(PROGRAM))
	@mkdir -p $(@D)
	$(LINK) $(MPI_LIBS) $(IO_LIBS) $(CUDA_LIBS) -lm

# -fsanitize=thread only makes the calls that tests/emulator/unwritten.c answers.
$(BUILD)/obj/emulated/%.cu.o: %.cu $(BUILD)/settings
	@mkdir -p $(@D)
	$(call cached,$(CXX)) $(EMULATED_FLAGS) $(or $(SANITIZERS),-fsanitize=thread) -MMD -MP -c $< -o $@

$(call objects,$(wildcard tests/emulator/*.c)): private SANITIZERS := -fcf-protection=none

# Unit tests link nothing from src/cmd, which shows that the engine stands without it.
$(UNIT_TESTS): $(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.c.o $(ENGINE) $(KERNELS_WITHOUT_CUDA)
	@mkdir -p $(@D)
	$(LINK) -lcmocka $(MPI_LIBS) $(IO_LIBS) -lm

$(BUILD)/tests/test_progress: $(call objects_in,src/cmd/progress.c)
$(BUILD)/obj/tests/unit/%: LIBRARY_FLAGS = $(IO_CFLAGS)

test-programs: all $(UNIT_TESTS) $(BUILD)/tests/conformance \
	$(BUILD)/tests/conformance-emulated $(BUILD)/tests/warpkin-emulated \
	$(BUILD)/tests/libwarpkin-emulated.so $(BUILD)/tests/transform

test:
	+@$(call set_up,test) run-tests

test-long:
	+@$(call set_up,test) run-long-tests

check:
	+@jobs/setup.sh lint $(call set_up,test) lint-changed run-quick-tests

run-tests: SELECTED := not slow
run-long-tests: SELECTED := slow
run-quick-tests: SELECTED := quick
run-tests run-long-tests run-quick-tests: test-programs
	$(PYTEST) -m '$(SELECTED)' tests --ignore tests/release --ignore tests/slurm --ignore tests/mpich

test-sanitized test-long-sanitized: %-sanitized:
	+@$(MAKE) $* BUILD=$(BUILD)/sanitized CUDA=0 SANITIZE=address,undefined CFLAGS='-O1 -g1'

# The release whose behaviour and files the working tree must keep. WARPKIN_RELEASE names its program,
# if that is already built. Optimisation changes no result, so it is built with little.
RELEASE_COMMIT := 8c55c90
RELEASE_FOLDER := $(BUILD)/release-$(RELEASE_COMMIT)
RELEASE_IN_GIT = $(call ask,git rev-parse --verify --quiet '$(RELEASE_COMMIT)^{commit}')
RELEASE := $(or $(WARPKIN_RELEASE),$(if $(RELEASE_IN_GIT),$(RELEASE_FOLDER)/build/warpkin))

.PHONY: test-release run-release-tests
test-release:
	+@$(call set_up,test) run-release-tests

run-release-tests: $(BUILD)/warpkin $(RELEASE)
	WARPKIN_RELEASE=$(abspath $(RELEASE)) $(PYTEST) tests/release

$(RELEASE_FOLDER)/Makefile:
	mkdir -p $(@D)
	git archive $(RELEASE_COMMIT) | tar -x -C $(@D)
	ln -sfn $(CURDIR)/.deps $(@D)/.deps

# Not written as a recursive make, which `make -n` would run before the source is there.
RELEASE_MAKE = $(MAKE) -C $(RELEASE_FOLDER)
$(RELEASE_FOLDER)/build/warpkin: RELEASE_SETTINGS := CUDA=0 CFLAGS=-O1
$(RELEASE_FOLDER)/tuned/warpkin: RELEASE_SETTINGS := $(if $(ARCHES),CUDA_ARCH='$(ARCHES)',CUDA=0)
$(RELEASE_FOLDER)/%/warpkin: $(RELEASE_FOLDER)/Makefile
	echo 'Building release $(RELEASE_COMMIT)'
	$(if $(IS_DRY_RUN),,+)$(RELEASE_MAKE) BUILD=$* $(RELEASE_SETTINGS) WERROR=0 SANITIZE= \
		CC='$(call cached,$(CC))' >/dev/null

.PHONY: test-mpich run-mpich-tests test-slurm run-slurm-tests
# MPICH's ranks spin while they wait, so several jobs at once would take far longer than one by one.
test-mpich:
	+@jobs/setup.sh mpich $(call set_up,test) run-mpich-tests PYTEST_FLAGS=

# Only mpi/ is compiled again, so HDF5 must be a serial one. The names are Debian's.
MPICH_MPICC ?= mpicc.mpich
export MPICH_MPIRUN ?= mpirun.mpich
WITH_MPICH := $(patsubst $(BUILD)/obj/%,$(BUILD)/obj/mpich/%,$(call objects_in,mpi/%))

$(WITH_MPICH): $(BUILD)/obj/mpich/%.c.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	$(call cached,$(CC)) $(C_FLAGS) $(call system_headers,$(call shown_by,$(MPICH_MPICC))) -MMD -MP -c $< -o $@

$(BUILD)/tests/warpkin-mpich: $(WITH_MPICH) $(filter-out $(BUILD)/obj/mpi/%,$(PROGRAM)) $(KERNELS_WITHOUT_CUDA)
	@mkdir -p $(@D)
	$(LINK) $(call mpi_libraries,$(call shown_by,$(MPICH_MPICC))) $(IO_LIBS) -lm

run-mpich-tests: $(BUILD)/warpkin $(BUILD)/tests/warpkin-mpich
	$(PYTEST) tests/mpich

test-slurm:
	+@jobs/setup.sh slurm $(call set_up,test) run-slurm-tests PYTEST_FLAGS=

run-slurm-tests: $(BUILD)/warpkin $(BUILD)/tests/warpkin-mpich
	tests/slurm/with-cluster.sh env $(PYTEST) tests/slurm

# These test reading, writing and packaging, which no device changes.
WITHOUT_KERNELS := %_input.py $(patsubst %,tests/cli/test_%.py,convert generate install manual report \
	report_search report_clusters report_scores archive_job epochs names unused_options)

test-gpu:
	+@$(SUBMAKE) run-gpu-tests SELECTED='not slow'

test-gpu-long:
	+@$(SUBMAKE) run-gpu-tests SELECTED=slow

run-gpu-tests: WORKERS = $(CORES)
run-gpu-tests: all $(BUILD)/tests/conformance $(BUILD)/tests/transform
	$(BUILD)/warpkin bench --backend cuda --shapes 1x16 --seconds 0 >/dev/null
	$(PYTEST) --backend cuda -m '$(SELECTED)' \
		$(filter-out $(WITHOUT_KERNELS),tests/test_native.py $(wildcard tests/cli/test_*.py tests/python/test_*.py))

FUZZ_TARGETS ?= table long ts arff binary labels fasta model edf brainvision wfdb
FUZZ_SECONDS ?= 600
.PHONY: fuzz run-fuzz $(FUZZ_TARGETS:%=fuzz/%)
fuzz:
	+@$(call set_up,fuzz) run-fuzz BUILD=$(BUILD)/fuzz CUDA=0 \
		MATIO=0 LIBZIP=0 SLOW5=0 CC=clang OPENMP=-fopenmp-simd \
		CFLAGS='-O1 -g -Wno-pass-failed' \
		SANITIZE=fuzzer-no-link,address,undefined

run-fuzz: $(FUZZ_TARGETS:%=fuzz/%)

$(BUILD)/fuzz-%: $(BUILD)/obj/tests/fuzz/%.c.o $(call objects,tests/fuzz/drive.c) $(IO) $(CORE)
	$(LINK) -fsanitize=fuzzer $(IO_LIBS) -lm
.PRECIOUS: $(BUILD)/fuzz-% $(BUILD)/obj/%.c.o

$(FUZZ_TARGETS:%=fuzz/%): fuzz/%: $(BUILD)/fuzz-%
	@mkdir -p $(BUILD)/corpus/$*
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=8192 -timeout=10 -malloc_limit_mb=256 -verbosity=0 \
		-print_funcs=0 -print_final_stats=1 -artifact_prefix=$(BUILD)/$*- $(BUILD)/corpus/$* tests/fuzz/cases/$*

.PHONY: bench run-bench
bench:
	+@$(call set_up,test) run-bench

run-bench: all
	$(BUILD)/warpkin bench --shapes 1x128,1x512,9x128
	WARPKIN_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) tests/bench/peers.py
	WARPKIN_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) tests/bench/elastic.py cpu
	WARPKIN_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) tests/bench/python_calls.py cpu

# Like test-gpu, this installs nothing.
BACKEND ?= cpu
.PHONY: bench-release run-bench-release
bench-release:
	+@$(SUBMAKE) run-bench-release

run-bench-release: $(BUILD)/warpkin $(RELEASE_FOLDER)/tuned/warpkin
	WARPKIN_BUILD=$(abspath $(BUILD)) WARPKIN_RELEASE=$(lastword $^) PYTHONPATH=tests \
		$(PYTHON) tests/bench/against_release.py $(BACKEND) $(ONLY)
