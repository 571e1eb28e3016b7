# `make` builds build/wallprof. `make VARIANT=asan` builds the same under ASan and UBSan in build/asan/.
VERSION := 0.1.0
VARIANT ?=
OUT := build$(if $(VARIANT),/$(VARIANT))
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
OTHER_ARCHS := $(filter-out $(ARCH),x86_64 aarch64)

PACKAGES := glib-2.0 libdw libelf libunwind-ptrace libunwind-generic liblz4 json-c zlib liblzma capstone ncursesw
CFLAGS ?= $(if $(VARIANT),-O1 -g1,-O2 -g)
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(if $(WERROR),-Werror)
# GCC 10 gives this warning even for designated initializers.
WARNINGS += $(if $(filter 10 10.%,$(shell $(CC) -dumpversion)),-Wno-missing-field-initializers)
INCLUDES := -I. -I$(OUT)/generated $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(PACKAGES)))
OLDEST_GLIB := -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_66 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_66
LANGUAGE := -std=gnu17 -D_GNU_SOURCE -DWALLPROF_VERSION='"$(VERSION)"' $(INCLUDES) $(OLDEST_GLIB)
LIBS := $(shell pkg-config --libs $(PACKAGES)) -liberty -ldl -lm -pthread

# With static libraries the program needs only libc, and can be copied to a server. Only a link shows whether
# they are whole: Debian 13's libdw.a calls eu_tsearch, which no archive defines.
ARCHIVES := $(shell for name in $(filter-out -lm -lpthread -ldl,$(filter -l%,$(LIBS) \
	$(shell pkg-config --static --libs $(PACKAGES)))); do $(CC) -print-file-name=lib$${name#-l}.a; done)
STATIC ?= $(if $(VARIANT)$(filter-out /%,$(ARCHIVES)),no,try)
# Debian builds its libunwind archives without -fPIC. zlib is first, as libelf.a has a crc32 of its own.
PROGRAM_LIBS_yes := -no-pie -Wl,--gc-sections,--start-group $(filter %/libz.a,$(sort $(ARCHIVES))) \
	$(sort $(ARCHIVES)) -Wl,--end-group -ldl -lm -pthread
PROGRAM_LIBS_no := $(LIBS)

SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# Linked dynamically, GCC's UBSan ignores log_path, by which the end-to-end tests find reports.
SANITIZE_asan := $(SANITIZERS) $(if $(findstring clang,$(CC)),,-static-libasan -static-libubsan)
# Clang 14 takes a scope guard that is never read for an unused variable.
SANITIZE_fuzz := $(SANITIZERS) -fsanitize=fuzzer-no-link -Wno-unused-variable
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(SANITIZE_$(VARIANT)) -MMD -MP
LINK = $(CC) $(CFLAGS) $(SANITIZE_$(VARIANT)) $(LDFLAGS)

sources_in = $(filter-out $(foreach arch,$(OTHER_ARCHS),%$(arch).c),$(sort $(shell find $(1) -name '*.c')))
objects_of = $(patsubst %.c,$(OUT)/objects/%.o,$(1))
LIBRARY_SOURCES := $(call sources_in,base proc recording unwind runtime kernel-syms sampler analysis)
CLI_SOURCES := $(call sources_in,cli)
PAGE_FILES := $(wildcard $(addprefix analysis/html/page/*.,html css js))
GENERATED := $(OUT)/generated/syscall_names.inc $(OUT)/generated/page_files.inc
BACKPORTS := base/glib_backports.h
# Parsing GLib's headers for each file is a third of the build. GCC ignores a precompiled header that no longer
# fits, but Clang fails.
PRECOMPILED := $(if $(findstring clang,$(shell $(CC) --version)),,$(OUT)/generated/precompiled.h)

.PHONY: all clean
.SECONDARY:
.DELETE_ON_ERROR:
all: $(OUT)/wallprof

$(OUT)/wallprof: $(call objects_of,$(CLI_SOURCES)) $(OUT)/libwallprof.a
ifeq ($(STATIC),try)
	$(LINK) -o $@ $^ $(PROGRAM_LIBS_yes) 2>$(OUT)/static-link.log || { \
		echo "using shared libraries, as the static ones do not link; see $(OUT)/static-link.log"; \
		$(LINK) -o $@ $^ $(PROGRAM_LIBS_no); }
else
	$(LINK) -o $@ $^ $(PROGRAM_LIBS_$(STATIC))
endif

$(OUT)/libwallprof.a: $(call objects_of,$(LIBRARY_SOURCES))
	$(RM) $@
	$(AR) qcs $@ $^

$(OUT)/objects/%.o: %.c $(PRECOMPILED:=.gch) | $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE) -include $(or $(PRECOMPILED),$(BACKPORTS)) -c -o $@ $<

$(OUT)/generated/precompiled.h.gch: $(BACKPORTS)
	@mkdir -p $(@D)
	echo '#include "$<"' >$(PRECOMPILED)
	$(subst -MMD,-MD,$(COMPILE)) -x c-header -o $@ $(PRECOMPILED)

# Lightly optimised, so that each step of its story keeps a frame.
build/demo/ledger: demo/ledger.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE $(WARNINGS) -Og -g -pthread -o $@ $<

$(OUT)/generated/syscall_names.inc:
	@mkdir -p $(@D)
	echo '#include <sys/syscall.h>' | $(CC) -dM -E - \
		| sed -n 's/^#define SYS_\([a-z0-9_]*\) .*/[SYS_\1] = "\1",/p' | sort | grep . >$@

# A name and a string for each file. The folder is listed so that removing a file is noticed.
$(OUT)/generated/page_files.inc: $(PAGE_FILES) analysis/html/page
	@mkdir -p $(@D)
	for file in $(PAGE_FILES); do \
		echo "{\"$${file##*/}\","; od -An -v -tx1 $$file | sed 's/ /\\x/g; s/.*/"&"/'; echo '},'; \
	done >$@

clean:
	$(RM) -r build

include packaging/rules.mk tests/rules.mk tests/tsan/rules.mk tests/vm/rules.mk
-include $(shell find $(OUT)/objects $(OUT)/generated -name '*.d' 2>/dev/null)
