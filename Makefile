# make                 build/warpkin and the library for every node, with CUDA if nvcc is found
# make library         only build/libwarpkin.so and .a, without MPI or HDF5 if they are missing
# make demo            set up, generate data and classify it on two ranks
# make install         the program, the library, the manual and the job scripts, under PREFIX (/usr/local)
# make uninstall       remove them
# make dist            the last commit, as build/warpkin-VERSION.tar.gz
# make check           lint the changed files, and run the quick tests
# make test            set up, and run the tests that need no GPU
# make test-long       the slow tests that need no GPU
# make test-gpu        the conformance and command-line tests on a GPU
# make test-gpu-long   compute-sanitizer, and the long fault runs, on a GPU
# make test-release    compare with the last release: tables, summaries, files and checkpoints
# make test-slurm      the job scripts, under a Slurm of two nodes on this machine
# make test-mpich      the commands on several ranks, built with MPICH
# make test-sanitized  make test under AddressSanitizer and UBSan
# make fuzz            libFuzzer on each parser, ten minutes each
# make bench           time the back ends, and the Python peers
# make bench-release   time the working tree beside the last release
# make lint            formatters and linters
# Settings are listed in docs/building.md.

BUILD ?= build
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all demo clean

ifneq ($(V),1)
MAKEFLAGS += --silent
endif
MAKEFLAGS += --no-print-directory

# With QUICK=1 the program is built for this machine alone, and QUICK_MARK lies beside it. The mark
# holds the build's settings, with which `make install` first builds the program in full.
QUICK_MARK := $(BUILD)/quick.mk
IS_BUILT_IN_FULL := $(if $(wildcard $(QUICK_MARK)),,$(wildcard $(BUILD)/warpkin))
ifneq ($(filter install,$(MAKECMDGOALS)),)
include $(wildcard $(QUICK_MARK))
endif

include jobs/toolchain.mk

# $(call set_up,PURPOSE) GOAL installs what is missing, and makes the goal in parallel. The build is
# a quick one, unless that would replace a full one.
SUBMAKE = $(MAKE) $(JOBS) QUICK=$(or $(QUICK),$(if $(IS_BUILT_IN_FULL),0,1))
set_up = jobs/setup.sh $(1) $(SUBMAKE)

CFLAGS ?= -O3 -g
OPENMP := -fopenmp
WARNINGS := -Wall -Wextra -Wshadow $(if $(filter 1,$(WERROR)),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
INCLUDES := -I. -Isrc -D_GNU_SOURCE
# Results are the same everywhere only if the compiler fuses and reorders nothing by itself.
EXACT := -fno-fast-math -ffp-contract=off -fno-math-errno
# The program and the shared library are linked from the same objects.
PIC := -fPIC -fno-semantic-interposition
C_FLAGS = -std=c11 $(OPENMP) $(PIC) $(INCLUDES) $(CPPFLAGS) $(WARNINGS) -Wconversion -Wstrict-prototypes \
	-Wmissing-prototypes -Wformat=2 $(CFLAGS) $(EXACT) $(SANITIZERS)
NVCC_FLAGS = -std=c++17 -O3 --fmad=false -lineinfo --threads 0 $(INCLUDES) \
	-Xcompiler -Wall,-Wextra,-fno-exceptions,-fPIC,-fno-gnu-unique \
	$(if $(filter 1,$(WERROR)),-Werror all-warnings -Xcompiler -Werror) $(NVCCFLAGS)
LINK = $(CC) $(OPENMP) $(SANITIZERS) $(LDFLAGS) -o $@ $(filter %.o,$^)

objects = $(patsubst %,$(BUILD)/obj/%.o,$(1))
# $(call sources,FOLDERS,PATTERN) lists the matching files at any depth.
sources = $(sort $(shell find $(1) -name '$(2)'))
# Without HDF5, one file takes the place of all that use it.
NEEDING_HDF5 := $(filter-out %/absent.c %/built.c,$(wildcard io/hdf5/*.c)) io/nanopore/fast5.c io/process.c
LEFT_OUT := src/python/% $(if $(filter 1,$(HDF5)),io/hdf5/absent.c,$(NEEDING_HDF5)) \
	$(if $(filter 1,$(MPI)),,mpi/process.c)
C_SOURCES := $(filter-out $(LEFT_OUT),$(call sources,src io mpi kernels,*.c))
CUDA_SOURCES := $(call sources,kernels/cuda,*.cu)
objects_in = $(call objects,$(filter $(1),$(C_SOURCES)))

CORE := $(call objects_in,src/core/%)
IO := $(call objects_in,io/%)
COMMAND_LINE := $(call objects_in,src/cmd/%)
INTERFACE := $(call objects_in,src/api/%)
# Everything below the command line, apart from the kernels, of which a program links one set.
ENGINE := $(filter-out $(COMMAND_LINE) $(INTERFACE),$(call objects_in,src/% io/% mpi/%))
PROGRAM := $(COMMAND_LINE) $(ENGINE)

SIMD_SETS := portable $(if $(findstring x86_64,$(MACHINE)),avx2 avx512)
SIMD_portable := -DVECTOR_BYTES=16
SIMD_avx2 := -DVECTOR_BYTES=32 -mavx2 -mfma
SIMD_avx512 := -DVECTOR_BYTES=64 -mavx512f
# Each SIMD kernel is compiled for every instruction set and precision, as KERNEL_SET_fBITS.
SIMD_KERNELS := align elastic lanes projected slide wavefront within
SIMD := $(foreach set,$(SIMD_SETS),$(foreach bits,32 64, \
	$(SIMD_KERNELS:%=$(BUILD)/obj/simd/%_$(set)_f$(bits).o)))
# MiniRocket is defined in float32 alone.
SIMD += $(SIMD_SETS:%=$(BUILD)/obj/simd/convolve_%_f32.o)
SIMD_KERNELS += convolve
simd_part = $(word $(1),$(subst _, ,$(2)))
# Optimising them is most of a build's time, so a quick build does it only for the set in use here.
ifeq ($(QUICK),1)
LOCAL_SET := $(call ask,for set in avx512 avx2; do grep -qE "\b$${set}f?\b" /proc/cpuinfo && echo $$set; done)
UNTUNED_SETS := $(filter-out $(firstword $(LOCAL_SET) portable),$(SIMD_SETS))
endif
simd_flags = -DKERNEL_NAME=$(1) $(SIMD_$(call simd_part,2,$(1))) \
	-DLANES_BITS=$(subst f,,$(call simd_part,3,$(1)))
HOST_KERNELS := $(SIMD) $(call objects,$(filter-out $(SIMD_KERNELS:%=kernels/cpu/%.c) kernels/cuda/%, \
	$(filter kernels/%,$(C_SOURCES))))
KERNELS_WITHOUT_CUDA := $(HOST_KERNELS) $(call objects,kernels/cuda/absent.c)
KERNELS := $(if $(ARCHES),$(HOST_KERNELS) $(call objects,$(CUDA_SOURCES)),$(KERNELS_WITHOUT_CUDA))

all: library $(BUILD)/warpkin

# The kernels come first because they take longest to compile.
$(BUILD)/warpkin: $(KERNELS) $(PROGRAM) $(BUILD)/settings-cuda $(BUILD)/settings-link
ifeq ($(QUICK),1)
	printf '%s\n' $(foreach name,$(REMEMBERED),$(call quoted,$(name) := $(subst $$,$$$$,$($(name))))) \
		>$(QUICK_MARK)
endif
	$(LINK) $(MPI_LIBS) $(IO_LIBS) $(CUDA_LIBS) -lm
ifneq ($(QUICK),1)
	rm -f $(QUICK_MARK)
endif

$(BUILD)/obj/mpi/%: LIBRARY_FLAGS = $(MPI_CFLAGS)
$(BUILD)/obj/io/%: LIBRARY_FLAGS = $(IO_CFLAGS)

$(BUILD)/obj/%.c.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	$(call cached,$(CC)) $(C_FLAGS) $(LIBRARY_FLAGS) -MMD -MP -c $< -o $@

# Tracking variables for a debugger would add half to the compile time of these kernels.
.SECONDEXPANSION:
$(SIMD): $(BUILD)/obj/simd/%.o: kernels/cpu/$$(call simd_part,1,$$*).c $(BUILD)/settings \
	$(BUILD)/settings-$$(call simd_part,2,$$*)
	@mkdir -p $(@D)
	$(call cached,$(CC)) $(patsubst -g,-g1,$(C_FLAGS)) $(call simd_flags,$*) $(SETTINGS-$(call simd_part,2,$*)) \
		-MMD -MP -c $< -o $@

$(BUILD)/obj/kernels/cuda/prune/warpgroup_screen.cu.o: private CUDA_CODE = $(WGMMA_CODE)
$(BUILD)/obj/%.cu.o: %.cu $(BUILD)/settings $(BUILD)/settings-cuda
	@mkdir -p $(@D)
	$(call cached,$(NVCC)) $(NVCC_FLAGS) $(CUDA_CODE) -MMD -MP -c $< -o $@

# Each of these files is rewritten only when it would differ, so that a changed setting rebuilds
# what it affects. After a quick build, a full one compiles only what that left out.
SETTINGS = $(CC) $(C_FLAGS) $(LDFLAGS) $(MPI_LIBS) $(IO_CFLAGS) $(IO_LIBS)
SETTINGS-cuda = $(if $(ARCHES),$(NVCC) $(NVCC_FLAGS) $(CUDA_CODE) $(CUDA_LIBS))
SETTINGS-link = $(filter 1,$(QUICK))
$(foreach set,$(UNTUNED_SETS),$(eval SETTINGS-$(set) := -O1 -g0))
SETTINGS_FILES := $(addprefix $(BUILD)/settings,$(addprefix -,cuda link $(SIMD_SETS))) $(BUILD)/settings
$(SETTINGS_FILES): check-toolchain
	@mkdir -p $(@D)
	@echo '$(SETTINGS$(@F:settings%=%))' | cmp -s - $@ || \
		{ echo '$(SETTINGS$(@F:settings%=%))' >$@; $(ANNOUNCE$(@F:settings%=%)) }

demo:
	+@$(call set_up,build) run-demo

.PHONY: run-demo
run-demo: $(BUILD)/warpkin
	WARPKIN=$(BUILD)/warpkin jobs/demo.sh $(BUILD)/demo
ifeq ($(QUICK),1)
	echo >&2
	echo "This was a quick build, for this machine alone$(if $(ARCHES),, and without CUDA)." \
		"For other nodes$(if $(filter 1,$(CUDA)), and every GPU), run 'make -j$(CORES)'." >&2
endif

clean:
	rm -rf $(BUILD)

include jobs/library.mk
include jobs/install.mk
include tests/tests.mk
include tests/lint.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
