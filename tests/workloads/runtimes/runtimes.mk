# The oldest JVM whose frames are named must be able to run it.
$(WORKLOAD_DIR)/HotJava.class: JAVAC_FLAGS += --release 11
$(WORKLOAD_DIR)/ShopJava.class: JAVAC_FLAGS += -nowarn -cp /usr/share/java/tomcat10-embed-core.jar

workloads: $(WORKLOAD_DIR)/shop_go_stripped
$(WORKLOAD_DIR)/shop_go_stripped: shop_go.go | $(WORKLOAD_DIR)
	GOCACHE=$(abspath $(BUILD))/go-cache go build -ldflags='-s -w' -o $@ $<
