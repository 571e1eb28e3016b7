# What tests/run.py builds. Sources are found by name, so a new test needs no rule.
UNIT_SUPPORT := $(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c))
UNIT_TESTS := $(patsubst tests/unit/%.c,$(OUT)/unit/%,$(wildcard tests/unit/test_*.c))
FUZZERS := $(patsubst tests/fuzz/%.c,$(OUT)/%,$(wildcard tests/fuzz/fuzz_*.c))
TIDY_SOURCES := $(LIBRARY_SOURCES) $(CLI_SOURCES) $(call sources_in,tests)

.PHONY: unit-tests fuzzers tidy format
unit-tests: $(UNIT_TESTS)

# Needs `VARIANT=fuzz CC=clang`.
fuzzers: $(FUZZERS)

$(OUT)/unit/%: $(call objects_of,tests/unit/%.c $(UNIT_SUPPORT)) $(OUT)/libwallprof.a
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS) -lcmocka

$(OUT)/fuzz_%: $(call objects_of,tests/fuzz/fuzz_%.c) $(OUT)/libwallprof.a
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)

tidy: $(patsubst %.c,build/tidy/%.ok,$(TIDY_SOURCES))

build/tidy/%.ok: %.c .clang-tidy | $(GENERATED)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(LANGUAGE) 2>/dev/null
	@touch $@

format:
	clang-format -i $$(git ls-files --cached --others --exclude-standard '*.c' '*.h' '*.cpp')
	black --quiet tests
