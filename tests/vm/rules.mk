# `make cross` builds for the other CPU, in build/aarch64/ or build/x86_64/. CROSS_GOALS says what.
CROSS_GOALS ?= all
CROSS_TRIPLET := $(OTHER_ARCHS)-linux-gnu
FETCH := /usr/bin/python3 tests/vm/debian_archive.py

.PHONY: test-vm cross tidy-cross tidy-own-cpu

test-vm:
	@/usr/bin/python3 tests/run.py vm

# -Og is quick to compile, and its code is quick enough to emulate.
cross:
	@sysroot=$$($(FETCH) $(OTHER_ARCHS) sysroot) && sysroot=$${sysroot#$(CURDIR)/} && \
	PKG_CONFIG_PATH= PKG_CONFIG_SYSROOT_DIR=$$sysroot \
	PKG_CONFIG_LIBDIR=$$sysroot/usr/lib/$(CROSS_TRIPLET)/pkgconfig \
	$(MAKE) VARIANT=$(OTHER_ARCHS) SYSROOT=$$sysroot CC="$(CROSS_TRIPLET)-gcc --sysroot=$$sysroot" \
		AR=$(CROSS_TRIPLET)-ar STATIC=try CFLAGS=-Og $(CROSS_GOALS)

tidy: tidy-cross
tidy-cross:
	@if command -v $(CROSS_TRIPLET)-gcc >/dev/null && $(FETCH) $(OTHER_ARCHS) sysroot >/dev/null; \
	then $(MAKE) cross CROSS_GOALS=tidy-own-cpu; \
	else echo "skipped the files for $(OTHER_ARCHS), for want of its compiler or libraries"; fi

# The rest is for the make that `cross` starts.
ifdef SYSROOT
tidy-own-cpu: $(patsubst %.c,build/tidy/%.ok,$(filter %$(ARCH).c,$(TIDY_SOURCES)))
build/tidy/%.ok: LANGUAGE += --target=$(ARCH)-linux-gnu --sysroot=$(SYSROOT) -isystem /usr/$(ARCH)-linux-gnu/include
endif
