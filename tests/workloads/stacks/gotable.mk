# gotable.go in each way of linking that moves Go's table, for test_go_table.c.
GOTABLE := $(BUILD)/workloads/gotable
GOTABLE_VARIANTS := $(addprefix $(GOTABLE)_,stripped pie external external_pie)

$(GOTABLE)_stripped: GOTABLE_FLAGS := -ldflags='-s -w -buildid='
$(GOTABLE)_pie: GOTABLE_FLAGS := -buildmode=pie -ldflags='-s -w'
$(GOTABLE)_external: GOTABLE_FLAGS := -ldflags='-s -w -linkmode=external'
$(GOTABLE)_external_pie: GOTABLE_FLAGS := -buildmode=pie -ldflags='-s -w -linkmode=external'

$(GOTABLE_VARIANTS): gotable.go | $(BUILD)/workloads
	GOCACHE=$(abspath $(BUILD))/go-cache go build $(GOTABLE_FLAGS) -o $@ $<

unit-programs test-unit-go_table: $(GOTABLE) $(GOTABLE_VARIANTS)
