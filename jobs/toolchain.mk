# Finds the compilers and libraries. Anything here can be set on make's command line.

# An environment that jobs/setup.sh made comes before the system's tools. If it lies outside the
# checkout, the program must not reach it through the link.
LOCAL_ENV := $(if $(wildcard .deps/conda/.complete),$(realpath .deps/conda))
ifneq ($(LOCAL_ENV),)
export PATH := $(LOCAL_ENV)/bin:$(PATH)
HDF5_ROOT ?= $(LOCAL_ENV)
CC := $(LOCAL_ENV)/bin/cc
CXX := $(LOCAL_ENV)/bin/g++
endif
ask = $(shell PATH="$(PATH)"; { $(1); } 2>/dev/null)
# Warnings in other projects' headers are not ours to fix.
system_headers = $(patsubst -I%,-isystem %,$(filter-out -I/usr/include,$(filter -I%,$(1))))
comma := ,
with_rpath = $(1) $(patsubst -L%,-Wl$(comma)-rpath$(comma)%,$(filter -L%,$(1)))

# $(call links,header,a call,libraries) is 1 if such a program can be built.
links = $(call ask,echo 'int main(void) { return $(2); }' \
	| $(CC) $(CPPFLAGS) -include $(1) -x c - -o /dev/null $(LDFLAGS) $(3) && echo 1)

# The wrappers of Open MPI, MPICH and their relatives all print their command with -show. Only its
# paths and libraries are taken, and not the flags that the MPI was itself compiled with.
shown_by = $(subst -Xlinker ,-Wl$(comma),$(strip $(subst ",,$(call ask,$(1) -show))))
mpi_libraries = $(filter -L% -l% -Wl$(comma)% -pthread %.so %.a,$(1))
MPICC ?= mpicc
MPI_COMMAND := $(call shown_by,$(MPICC))
MPI_CFLAGS := $(call system_headers,$(MPI_COMMAND))
MPI_LIBS := $(call mpi_libraries,$(MPI_COMMAND))
# A wrapper that shows nothing, such as Cray's cc, has to be the compiler itself.
ifeq ($(MPI_LIBS),)
CC := $(if $(call ask,$(MPICC) -dumpmachine),$(MPICC),$(CC))
endif

# The library alone may do without MPI or HDF5: MPI=0 and HDF5=0 leave them out, and so does
# `make library` if they are missing. The program needs both.
IS_FOR_LIBRARY := $(if $(filter-out library clean %/libwarpkin.so %/libwarpkin.a,$(or $(MAKECMDGOALS),all)),,1)
HAS_MPI = $(or $(MPI_LIBS),$(call links,mpi.h,MPI_Finalize(),))
ifneq ($(MPI),0)
MPI := $(if $(IS_FOR_LIBRARY),$(if $(HAS_MPI),1,0),1)
endif
ifeq ($(MPI),0)
MPI_CFLAGS := -Impi/absent
MPI_LIBS :=
endif

IS_DRY_RUN := $(findstring n,$(firstword -$(MAKEFLAGS)))
MACHINE := $(call ask,$(CC) -dumpmachine)
CORES = $(call ask,n=$$(nproc); echo $$((n < 16 ? n : 16)))
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(CORES))

# $(call cached,COMPILER) runs it through ccache, if that is there; CCACHE= turns this off.
ifeq ($(origin CCACHE),undefined)
CCACHE := $(call ask,command -v ccache)
endif
cached = $(if $(findstring ccache,$(1)),,$(CCACHE)) $(1)

HDF5_PACKAGE := $(call ask,for p in hdf5-serial hdf5; do pkg-config $$p && echo $$p && break; done)
ifneq ($(HDF5_ROOT),)
HDF5_FLAGS := -I$(HDF5_ROOT)/include $(addprefix -L,$(wildcard $(HDF5_ROOT)/lib $(HDF5_ROOT)/lib64))
else ifneq ($(HDF5_PACKAGE),)
HDF5_FLAGS := $(call ask,pkg-config --cflags --libs $(HDF5_PACKAGE))
else
HDF5_FLAGS := $(call ask,h5cc -shlib -show -c any.c; h5cc -shlib -show)
endif
# A parallel build of HDF5 includes mpi.h.
IO_CFLAGS := $(call system_headers,$(sort $(HDF5_FLAGS))) $(MPI_CFLAGS)
IO_LIBS := $(call with_rpath,$(sort $(filter -L%,$(HDF5_FLAGS)))) -lhdf5 -lz -ldl
ifneq ($(HDF5),0)
HDF5 := $(if $(IS_FOR_LIBRARY),$(if $(HDF5_FLAGS),1,0),1)
endif
ifeq ($(HDF5),0)
IO_CFLAGS := -DWITHOUT_HDF5
IO_LIBS := -lz -ldl
override MATIO := 0
endif

# Libraries for single formats are used if they are there; MATIO=0 and the like leave one out.
# $(call optional,NAME,pkg-config name)
define optional
$(1) ?= $$(if $$(call ask,pkg-config --modversion $(2)),1,0)
ifeq ($$($(1)),1)
IO_CFLAGS += -DHAVE_$(1) $$(call system_headers,$$(call ask,pkg-config --cflags $(2)))
IO_LIBS += $$(call with_rpath,$$(call ask,pkg-config --libs $(2)))
endif
endef
$(eval $(call optional,MATIO,matio))
$(eval $(call optional,LIBZIP,libzip))

# slow5lib has no pkg-config file, so CPPFLAGS and LDFLAGS say where it is.
# Debian's slow5lib leaves it to the program to link StreamVByte; its own build includes that.
SLOW5_LIBS ?= -lslow5 -lz -lm $(if $(filter /%,$(call ask,$(CC) -print-file-name=libstreamvbyte.so)),-lstreamvbyte)
ifndef SLOW5
SLOW5 := $(or $(call links,slow5/slow5.h,slow5_close(0),$(SLOW5_LIBS)),0)
endif
IO_CFLAGS += $(if $(filter 1,$(SLOW5)),-DHAVE_SLOW5)
IO_LIBS += $(if $(filter 1,$(SLOW5)),$(SLOW5_LIBS))

# Where GNU libiconv's header hides the C library's, as under Spack and conda, its library is needed.
IO_LIBS += $(if $(call links,iconv.h,iconv_close(0),$(IO_CFLAGS)),,-liconv)

NVCC ?= $(firstword $(call ask,command -v nvcc) \
	$(wildcard $(CUDA_HOME:%=%/bin/nvcc) /usr/local/cuda/bin/nvcc))
CUDA ?= $(if $(NVCC),1,0)
ARCHES :=
ifeq ($(CUDA),1)
KNOWN_ARCHES := $(subst sm_,,$(call ask,$(NVCC) --list-gpu-code))
# Code for sm_80 also runs on 86 and 89. Cards later than the list compile the last one's PTX.
EVERY_ARCH := $(filter 75 80 90 100 120,$(KNOWN_ARCHES))
ARCHES := $(or $(subst $(comma), ,$(subst sm_,,$(CUDA_ARCH))),$(EVERY_ARCH))
# A quick build is for this machine's cards. Without any it has no CUDA, unless CUDA=1 insists.
ifeq ($(QUICK)$(CUDA_ARCH),1)
LOCAL_ARCHES := $(call ask,nvidia-smi --query-gpu=compute_cap --format=csv$(comma)noheader \
	| grep -x '[0-9.]*' | tr -d .)
ARCHES := $(if $(LOCAL_ARCHES),$(or $(filter $(KNOWN_ARCHES),$(LOCAL_ARCHES)),$(ARCHES)), \
	$(if $(filter file,$(origin CUDA)),,$(ARCHES)))
endif
ARCHES := $(shell printf '%s\n' $(ARCHES) | sort -nu)
endif
ifneq ($(ARCHES),)
# Making PTX is most of nvcc's time, and the source uses nothing newer than sm_90, so later cards
# share its PTX.
ptx_for = compute_$(if $(and $(filter 90,$(ARCHES)),$(filter 100 120,$(1))),90,$(1))
CUDA_CODE := $(foreach arch,$(ARCHES),-gencode arch=$(call ptx_for,$(arch)),code=sm_$(arch)) \
	-gencode arch=$(call ptx_for,$(lastword $(ARCHES))),code=$(call ptx_for,$(lastword $(ARCHES)))
# wgmma needs sm_90a, which CUDA has from release 12 on. Later cards run neither that code nor its
# PTX, so they keep the plain PTX, in which the kernels that use wgmma are empty.
HAS_SM_90A := $(call ask,$(NVCC) --dryrun -gencode arch=compute_90a$(comma)code=sm_90a -c any.cu && echo 1)
WGMMA_CODE := $(if $(HAS_SM_90A),$(patsubst %_90$(comma)code=sm_90,%_90a$(comma)code=sm_90a,$(CUDA_CODE)),$(CUDA_CODE))
# Linked statically, so that the program starts on a machine with no driver.
CUDA_LIBS := $(sort $(call ask,$(NVCC) --dryrun any.o 2>&1 | tr -d '"' | tr ' ' '\n' \
	| grep -e '^-L' | grep -v stubs)) -lcudart_static -lstdc++ -ldl -lrt -lpthread
endif

ANNOUNCE = echo 'compiler: $(CC) $(call ask,$(CC) -dumpversion), SIMD: $(SIMD_SETS)'; \
	echo 'MPI:      $(if $(filter 1,$(MPI)),$(or $(MPI_LIBS),from $(CC)),none)'; echo 'files:    $(filter-out -Wl%,$(IO_LIBS))';
ANNOUNCE-cuda = echo 'CUDA:     $(if $(ARCHES),$(NVCC) for $(ARCHES:%=sm_%),none; CPU only)';

# What a quick build records, so that the full one has the same tools and libraries.
REMEMBERED := CC CFLAGS CPPFLAGS LDFLAGS MPICC HDF5_ROOT MATIO LIBZIP SLOW5 \
	SLOW5_LIBS CUDA CUDA_ARCH NVCC NVCCFLAGS WERROR

missing = $(error $(1) was not found. Run 'make demo' to install it, or see docs/building.md)
.PHONY: check-toolchain
check-toolchain:
	@: $(if $(MACHINE),,$(call missing,A C compiler ($(CC)))) \
	$(if $(or $(IS_FOR_LIBRARY),$(filter 11,$(MPI)$(HDF5))),,$(error Only 'make library' takes MPI=0 or HDF5=0)) \
	$(if $(filter 1,$(MPI)),$(if $(HAS_MPI),,$(call missing,MPI ($(MPICC))))) \
	$(if $(filter 1,$(HDF5)),$(if $(HDF5_FLAGS),,$(call missing,HDF5))) \
	$(if $(filter 1,$(CUDA)),$(if $(KNOWN_ARCHES),,$(error CUDA=1 needs nvcc. Put it on PATH or set NVCC)))
