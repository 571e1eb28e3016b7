# What tests/run.py builds. Sources are found by name, so a new test needs no rule.
UNIT_SUPPORT := $(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c))
UNIT_TESTS := $(patsubst tests/unit/%.c,$(OUT)/unit/%,$(filter tests/unit/test_%,$(call sources_in,tests/unit)))
TOOLS := $(patsubst tests/tools/%.c,$(OUT)/tools/%,$(wildcard tests/tools/*.c))
FUZZERS := $(patsubst tests/fuzz/%.c,$(OUT)/%,$(wildcard tests/fuzz/fuzz_*.c))
TIDY_SOURCES := $(LIBRARY_SOURCES) $(CLI_SOURCES) $(call sources_in,demo tests)
HEADERS := $(shell find * -name '*.h' -not -path 'build/*')
FUZZ_SECONDS ?= 600
# A cross compiler looks for its linker under another name.
QUICK_LINKER := $(if $(SYSROOT),,$(if $(shell command -v ld.lld),-fuse-ld=lld))

.PHONY: bench soak soak-watch unit-tests tools fuzzers fuzz tidy format test-distros test-versions
unit-tests: $(UNIT_TESTS)
tools: $(TOOLS)

# Needs `VARIANT=fuzz CC=clang`.
fuzzers: $(FUZZERS)

# Runs each target for FUZZ_SECONDS, and keeps its corpus and any finding in build/fuzz/.
fuzz:
	$(MAKE) VARIANT=fuzz CC=clang fuzzers
	export G_SLICE=always-malloc; cd build/fuzz && for target in $(notdir $(FUZZERS)); do \
		mkdir -p corpus/$$target && ./$$target -max_total_time=$(FUZZ_SECONDS) -timeout=30 \
			-dict=$(CURDIR)/tests/fuzz/words.dict corpus/$$target || exit; \
	done

$(OUT)/unit/%: $(call objects_of,tests/unit/%.c $(UNIT_SUPPORT)) $(OUT)/libwallprof.a
	@mkdir -p $(@D)
	$(LINK) $(QUICK_LINKER) -o $@ $^ $(LIBS) -lcmocka -lutil

$(OUT)/unit/test_fatal: $(call objects_of,cli/common/fatal.c)

# It stands in for all that this file calls.
$(OUT)/unit/test_uploader: $(call objects_of,cli/watch/push/uploader.c)

# They read their own debug info.
$(call objects_of,tests/unit/test_unwind_names.c tests/unit/test_fatal.c): private CFLAGS += -g2

$(OUT)/tools/%: $(call objects_of,tests/tools/%.c) $(OUT)/libwallprof.a
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS)

$(OUT)/fuzz_%: $(call objects_of,tests/fuzz/fuzz_%.c) $(OUT)/libwallprof.a
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)

# With its default budget of paths per function, the analyzer alone takes a third of the whole test run.
ANALYZER_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=15000

tidy: $(patsubst %.c,build/tidy/%.ok,$(TIDY_SOURCES))

# One file at a time: from its second file on, clang-tidy 14 no longer sees a missing va_end.
build/tidy/%.ok: %.c $(HEADERS) .clang-tidy | $(GENERATED)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(LANGUAGE) -include $(BACKPORTS) $(ANALYZER_BUDGET) 2>/dev/null
	@touch $@

# `make bench ONLY="redis stacks" PEERS="perf gdb" ROUNDS=5` runs some of them. PEERS=none leaves the peers out.
bench: all $(TOOLS)
	@PYTHONPATH=tests/e2e /usr/bin/python3 tests/bench/run.py --only $(ONLY) --peers $(PEERS) $(ROUNDS:%=--rounds %)

soak-watch: all
	@PYTHONPATH=tests/e2e /usr/bin/python3 tests/soak/watch.py $(MINUTES:%=--minutes %)

soak: all
	@PYTHONPATH=tests/e2e /usr/bin/python3 tests/soak/run.py $(MINUTES:%=--minutes %)

# `make test-distros RELEASES="trixie sid"` runs some of them.
test-distros:
	@./build.sh distros $(RELEASES)

# `make test-versions VERSIONS="python3.14t php"` runs some of them. It needs micromamba.
test-versions:
	@STATISTICAL=1 /usr/bin/python3 tests/run.py versions

format:
	clang-format -i $$(git ls-files --cached --others --exclude-standard '*.c' '*.h' '*.cpp')
	black --quiet tests runtime
