# The oldest JVM whose frames are named must be able to run it.
$(WORKLOAD_DIR)/HotJava.class: JAVAC_FLAGS += --release 11
