# `make cross` builds for the other CPU, in build/aarch64/ or build/x86_64/. CROSS_GOALS says what.
CROSS_GOALS ?= all
CROSS_TRIPLET := $(OTHER_ARCHS)-linux-gnu

.PHONY: cross

# The flags are those that are quickest to compile and still quick enough to emulate.
cross:
	@sysroot=$$(/usr/bin/python3 tests/vm/debian_archive.py $(OTHER_ARCHS)) && sysroot=$${sysroot#$(CURDIR)/} && \
	PKG_CONFIG_PATH= PKG_CONFIG_SYSROOT_DIR=$$sysroot \
	PKG_CONFIG_LIBDIR=$$sysroot/usr/lib/$(CROSS_TRIPLET)/pkgconfig \
	$(MAKE) VARIANT=$(OTHER_ARCHS) SYSROOT=$$sysroot CC="$(CROSS_TRIPLET)-gcc --sysroot=$$sysroot" \
		AR=$(CROSS_TRIPLET)-ar STATIC=yes CFLAGS=-Og $(CROSS_GOALS)

# A guest has no shared libraries to speak of, so test programs too take the archives.
ifdef SYSROOT
LIBS := $(PROGRAM_LIBS_yes)
endif
