# Installing, and the source archive.

.PHONY: install uninstall dist lint-packaging

PREFIX ?= /usr/local
# What the module file loads: by default, the modules that are loaded now.
MODULES ?= $(filter-out warpkin warpkin/%,$(subst :, ,$(LOADEDMODULES)))
quoted = '$(subst ','\'',$(1))'
# Not every shell expands the tilde in PREFIX=~/opt.
folder = $(call quoted,$(if $(filter ~/%,$(firstword $(1))),$(subst ~/,$(HOME)/,$(1)),$(1)))
INSTALLER = PREFIX=$(call folder,$(PREFIX)) DESTDIR=$(call folder,$(DESTDIR)) \
	MODULES=$(call quoted,$(MODULES)) CONDA_ENV=$(call quoted,$(LOCAL_ENV)) jobs/install/install.sh

# A program that is there is not rebuilt. Under sudo, or without the settings of its build, that
# would quietly replace it with one that lacks CUDA or uses another MPI.
install: $(if $(wildcard $(BUILD)/warpkin),$(if $(filter all clean,$(MAKECMDGOALS)),all),all)
	@$(INSTALLER) install $(BUILD)/warpkin

uninstall:
	@$(INSTALLER) uninstall

dist:
	@jobs/install/dist.sh $(BUILD)

run-lint: lint-packaging
lint-packaging:
	shellcheck jobs/install/*.sh jobs/install/*.bash
	ruff check jobs/spack
	ruff format --check jobs/spack
	mypy --strict --ignore-missing-imports --allow-subclassing-any $(shell find jobs -name '*.py')
