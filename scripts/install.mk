# make install, make uninstall   under $(DESTDIR)$(PREFIX)
# make manual                    the man page and the completions, from the binary's --help
# make deb                       $(BUILD)/perfbpf_VERSION_ARCHITECTURE.deb, with the static program

PREFIX ?= /usr/local
PYTHON ?= /usr/bin/python3
ZSH_COMPLETIONS ?= share/zsh/site-functions

MANUAL := $(addprefix $(BUILD)/perfbpf.,man bash zsh fish)
INSTALLED_PROGRAM ?= $(BUILD)/perfbpf
INSTALL_ROOT = $(DESTDIR)$(PREFIX)

# SOURCE:PLACE, where PLACE is under the prefix. Both install and uninstall read this table.
INSTALLED_DATA := \
	$(BUILD)/perfbpf.man:share/man/man1/perfbpf.1 \
	$(BUILD)/perfbpf.bash:share/bash-completion/completions/perfbpf \
	$(BUILD)/perfbpf.zsh:$(ZSH_COMPLETIONS)/_perfbpf \
	$(BUILD)/perfbpf.fish:share/fish/vendor_completions.d/perfbpf.fish \
	packaging/debian/copyright:share/doc/perfbpf/copyright \
	$(foreach file,README.md CONTRIBUTING.md LICENSE $(wildcard docs/*.* examples/*.c demo/*.*),\
		$(file):share/doc/perfbpf/$(file)) \
	$(foreach file,$(wildcard $(patsubst %,packaging/%/*,prometheus grafana kubernetes)),\
		$(file):$(file:packaging/%=share/perfbpf/%))
INSTALLED_UNIT := lib/systemd/system/perfbpf.service

.PHONY: manual install uninstall deb
manual: $(MANUAL)

$(MANUAL): $(BUILD)/perfbpf.%: $(BUILD)/perfbpf $(wildcard scripts/manual/*.*)
	$(PYTHON) -B scripts/manual/generate.py $(abspath $<) $* > $@

install: $(INSTALLED_PROGRAM) $(MANUAL)
	install -D -m 755 $< '$(INSTALL_ROOT)/bin/perfbpf'
	sed 's|/usr/bin/perfbpf|$(PREFIX)/bin/perfbpf|' packaging/systemd/perfbpf.service | \
		install -D -m 644 /dev/stdin '$(INSTALL_ROOT)/$(INSTALLED_UNIT)'
	@for row in $(INSTALLED_DATA); do \
		install -D -m 644 "$${row%:*}" '$(INSTALL_ROOT)'/"$${row##*:}" || exit; done

uninstall:
	rm -f '$(INSTALL_ROOT)/bin/perfbpf' '$(INSTALL_ROOT)/$(INSTALLED_UNIT)'
	@for row in $(INSTALLED_DATA); do rm -f '$(INSTALL_ROOT)'/"$${row##*:}" || exit; done
	@for folder in '$(INSTALL_ROOT)'/share/doc/perfbpf '$(INSTALL_ROOT)'/share/perfbpf; do \
		test ! -d "$$folder" || find "$$folder" -type d -empty -delete || exit; done

deb: static $(MANUAL)
	rm -rf $(BUILD)/deb
	$(MAKE) --no-print-directory install DESTDIR=$(abspath $(BUILD))/deb/debian/perfbpf \
		PREFIX=/usr ZSH_COMPLETIONS=share/zsh/vendor-completions \
		INSTALLED_PROGRAM=$(STATIC)/perfbpf
	install -m 644 $(STATIC)/NOTICES $(BUILD)/deb/debian/perfbpf/usr/share/doc/perfbpf
	scripts/make-deb $(abspath $(BUILD))/deb $(abspath $(BUILD))
