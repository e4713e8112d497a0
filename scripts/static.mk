# make static    $(BUILD)/static/perfbpf, which needs no library, and its licences in NOTICES

STATIC := $(BUILD)/static
# libevent's HTTP client would bring in glibc's name lookups, which load shared libraries.
STATIC_UNLINKED := getaddrinfo getprotobynumber getservbyname
STATIC_OBJECTS := $(OBJECTS) $(BUILD)/packaging/static/no_lookups.o
ifeq ($(shell $(PKG_CONFIG) --modversion libelf),0.192)
STATIC_OBJECTS += $(BUILD)/packaging/static/elfutils_192.o
endif
# glibc warns of each function that would need its shared libraries after all.
STATIC_LDFLAGS := -static-pie -Wl,--fatal-warnings,--gc-sections,--strip-debug \
	$(STATIC_UNLINKED:%=-Wl,--wrap=%)

STATIC_LIBRARIES = $(patsubst -lyajl,-lyajl_s,$(shell $(PKG_CONFIG) --static --libs $(LIBRARIES)))

.PHONY: static
static: $(STATIC)/perfbpf $(STATIC)/NOTICES

$(STATIC)/perfbpf: $(STATIC_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $(STATIC_LDFLAGS) -Wl,--trace -o $@ $^ -Wl,--start-group \
		$(STATIC_LIBRARIES) -liberty -lm -Wl,--end-group > $(BUILD)/static.inputs

$(STATIC)/NOTICES: $(STATIC)/perfbpf scripts/link-notices packaging/static/NOTICES.in \
		packaging/debian/copyright
	scripts/link-notices $(abspath $(BUILD))/static.inputs $(SYSROOT) > $@
