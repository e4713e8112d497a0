# The oldest JVM whose frames are named must be able to run them.
$(WORKLOAD_DIR)/HotJava.class $(WORKLOAD_DIR)/LocksJava.class: JAVAC_FLAGS += --release 11
$(WORKLOAD_DIR)/ShopJava.class: JAVAC_FLAGS += -nowarn -cp /usr/share/java/tomcat10-embed-core.jar

workloads: $(WORKLOAD_DIR)/shop_go_stripped $(WORKLOAD_DIR)/hot_go_stripped
$(WORKLOAD_DIR)/%_go_stripped: %_go.go | $(WORKLOAD_DIR)
	GOCACHE=$(abspath $(BUILD))/go-cache go build -ldflags='-s -w' -o $@ $<

$(WORKLOAD_DIR)/hot_python.py: tests/workloads/runtimes/hot_python.py | $(WORKLOAD_DIR)
	install $< $@
