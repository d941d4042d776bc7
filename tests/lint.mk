# The formatters and linters, on every file or on the changed ones.

.PHONY: lint run-lint lint-changed lint-format lint-python lint-shell lint-packaging lint-types

ifneq ($(filter lint-changed,$(MAKECMDGOALS)),)
LINTED := $(shell tests/changed-files.sh $(BASE))
else
LINTED := .ci/run $(shell find src kernels mpi io tests jobs -type f)
endif
C_FILES := $(filter %.c %.h %.cu %.cuh,$(LINTED))
PYTHON_FILES := $(filter %.py,$(LINTED))
SHELL_FILES := $(filter .ci/run %.sh %.sbatch %.bash,$(LINTED))
TIDY := $(addprefix tidy/,$(filter %.cu,$(C_FILES)) $(filter %.c,$(C_FILES)))
.PHONY: $(TIDY)

lint:
	+@$(call set_up,lint) run-lint

run-lint lint-changed: lint-format lint-python lint-shell lint-packaging lint-types $(TIDY)

lint-format:
	$(if $(C_FILES),clang-format --dry-run --Werror $(C_FILES))

lint-python:
	$(if $(PYTHON_FILES),ruff check --quiet $(PYTHON_FILES))
	$(if $(PYTHON_FILES),ruff format --quiet --diff $(PYTHON_FILES))

lint-shell:
	$(if $(SHELL_FILES),shellcheck $(SHELL_FILES))

lint-packaging:
	$(if $(filter jobs/%,$(PYTHON_FILES)),mypy --strict --no-error-summary --ignore-missing-imports \
		--allow-subclassing-any $(filter jobs/%,$(PYTHON_FILES)))

# The estimators derive from scikit-learn's classes, which have no types.
lint-types:
	$(if $(filter src/python/%,$(PYTHON_FILES)),mypy --strict --no-error-summary --allow-subclassing-any \
		src/python/warpkin)

# clang-tidy reads the CUDA source through the emulator's header, since it cannot parse CUDA's own.
# Without carets, clang does not count aloud the warnings that it hid in system headers.
$(TIDY): tidy/%:
	clang-tidy --quiet $* -- -fno-caret-diagnostics $(if $(filter %.cu,$*),$(EMULATED_FLAGS),-std=c11 \
		-fopenmp $(INCLUDES) $(IO_CFLAGS) $(call simd_flags,any_$(lastword $(SIMD_SETS))_f32))
