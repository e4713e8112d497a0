# make lint runs every linter, in parallel; lint-format, lint-tidy and the others run one.
# make lint-analyzer runs clang-tidy's path-sensitive checks, which take longer than all the rest.

LINT_C := $(shell find user bpf vmlinux tests scripts examples packaging -name '*.[ch]')
LINT_PYTHON := $(shell find demo scripts tests -name '*.py')
LINT_SHELL := $(shell grep -rlE '^\#!.*\b(ba)?sh$$|^\# shellcheck shell=' scripts tests packaging .ci)
# A stamp per file, so that clang-tidy reads again only what may have changed.
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(LINT_C)))
ANALYZER_STAMPS := $(TIDY_STAMPS:.ok=.analyzed)
TIDY_INPUTS := $(filter %.h,$(LINT_C)) $(shell find .clang-tidy user bpf tests -name .clang-tidy)
LINTERS := lint-mypy lint-tidy lint-layers lint-format lint-shellcheck lint-black lint-flake8 lint-html

.PHONY: lint lint-analyzer $(LINTERS)
lint:
	@$(MAKE) --no-print-directory --keep-going --output-sync \
		$(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc)) $(LINTERS)

lint-format:
	@clang-format --dry-run --Werror $(LINT_C)

lint-tidy: $(TIDY_STAMPS)
lint-analyzer: $(ANALYZER_STAMPS)

# The analyzer assumes that system headers free nothing, and would see a leak in the skeleton.
TIDY_FLAGS = $(if $(filter %.bpf.c,$<),$(BPF_FLAGS),$(ALL_CPPFLAGS) --no-system-header-prefix=bpf/)
OTHER_CHECKS := -bugprone-*,-cert-*,-misc-*,-performance-*,-readability-*
define tidy
@mkdir -p $(@D)
@clang-tidy --quiet --checks='$1' $< -- $(TIDY_FLAGS) -fno-caret-diagnostics
@touch $@
endef

$(BUILD)/tidy/%.ok: %.c $(TIDY_INPUTS) | $(SKELETON)
	$(call tidy,-clang-analyzer-*)

$(BUILD)/tidy/%.analyzed: %.c $(TIDY_INPUTS) | $(SKELETON)
	$(call tidy,$(OTHER_CHECKS))

lint-layers: $(OBJECTS) $(BPF_OBJECTS)
	@$(PYTHON) scripts/layers/check.py $(BUILD)

lint-shellcheck:
	@shellcheck --external-sources $(LINT_SHELL)

lint-black:
	@$(PYTHON) -m black --check --diff --quiet $(LINT_PYTHON)

lint-flake8:
	@$(PYTHON) -m flake8 $(LINT_PYTHON)

lint-mypy:
	@$(PYTHON) -m mypy --strict --no-error-summary $(filter-out tests/%,$(LINT_PYTHON))

# The page's scripts share one scope, so names are checked on them all together.
ESLINT := NODE_PATH=/usr/share/nodejs eslint --format unix
lint-html:
	@$(ESLINT) --rule 'no-undef: off' --rule 'no-unused-vars: off' user/render/html/*.js
	@cat user/render/html/*.js | $(ESLINT) --stdin --stdin-filename user/render/html/all.js
	@cd user/render/html/vendor && sha256sum --check --quiet SHA256SUMS
