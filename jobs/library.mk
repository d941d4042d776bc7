# libwarpkin, shared and static, and its pkg-config file.

.PHONY: library

VERSION := $(shell sed -n 's/^.define WARPKIN_VERSION "\(.*\)"/\1/p' src/core/version.h)
# The number changes only if programs that were linked before would break.
SONAME := libwarpkin.so.0
LIBRARY_LIBS = $(MPI_LIBS) $(IO_LIBS) $(CUDA_LIBS) -lm
OBJCOPY ?= objcopy

library: $(addprefix $(BUILD)/,libwarpkin.so libwarpkin.a warpkin.pc)

# Makes one object of the interface and of whatever it reaches, which leaves out the commands that
# print. Every name but the public ones becomes local, so none can clash with one of the caller's.
# That needs OpenMP's locks, which are common symbols, to be allocated, and groups of C++ sections
# to be merged.
define combine
	@mkdir -p $(@D)
	rm -f $@.a
	$(AR) qcsT $@.a $(filter-out $(INTERFACE),$(filter %.o,$^))
	$(CC) -r -nostdlib -Wl,-d,--force-group-allocation -o $@ $(INTERFACE) $@.a
	$(OBJCOPY) --wildcard --keep-global-symbol='warpkin_*' $@
	rm -f $@.a
endef

# The static CUDA runtime stays private to the library, so the process may have another.
LINK_SHARED = $(LINK) -shared -Wl,--exclude-libs,ALL $(if $(SANITIZE),,-Wl,--no-undefined)

$(BUILD)/obj/libwarpkin.o: $(KERNELS) $(PROGRAM) $(INTERFACE) $(BUILD)/settings-cuda
	$(combine)

$(BUILD)/$(SONAME): $(BUILD)/obj/libwarpkin.o
	$(LINK_SHARED) -Wl,-soname,$(SONAME) $(LIBRARY_LIBS)

$(BUILD)/libwarpkin.so: $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

$(BUILD)/libwarpkin.a: $(BUILD)/obj/libwarpkin.o
	rm -f $@
	$(AR) qcs $@ $<

# Its paths follow the file, so an installation may be moved.
$(BUILD)/warpkin.pc: $(BUILD)/obj/libwarpkin.o
	printf '%s\n' 'prefix=$${pcfiledir}/../..' 'Name: warpkin' \
		'Description: Exact dynamic time warping on arrays' 'Version: $(VERSION)' \
		'Cflags: -I$${prefix}/include' 'Libs: -L$${prefix}/lib -lwarpkin' \
		$(call quoted,Libs.private: $(OPENMP) $(LDFLAGS) $(LIBRARY_LIBS)) >$@
