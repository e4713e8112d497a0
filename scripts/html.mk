# The HTML page's template, which user/render/html/html.c takes in with .incbin.

HTML_TEMPLATE := $(BUILD)/html/template.html
HTML_OBJECTS := $(BUILD)/user/render/html/html.o $(BUILD)/fuzz/user/render/html/html.o

$(HTML_TEMPLATE): scripts/html-template $(wildcard user/render/html/*.* user/render/html/vendor/*)
	@mkdir -p $(@D)
	scripts/html-template > $@

$(HTML_OBJECTS): $(HTML_TEMPLATE)
$(HTML_OBJECTS): ALL_CPPFLAGS += -Wa,-I$(BUILD)/html
