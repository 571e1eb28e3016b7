# `make install`, `uninstall`, `static` and `deb`. They link the ordinary objects, and compile none anew.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/wallprof
BASHDIR ?= $(PREFIX)/share/bash-completion/completions
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions
INSTALLED_PROGRAM := $(OUT)/wallprof
PROGRAM_OBJECTS := $(call objects_of,$(CLI_SOURCES)) $(OUT)/libwallprof.a
MANUAL_PAGES := $(wildcard docs/*.md docs/*.png)

need = @command -v $(1) >/dev/null || { echo "$(1) is missing: install $(2), or run ./build.sh" >&2; exit 1; }

.PHONY: install uninstall static deb

$(OUT)/wallprof.1: packaging/wallprof.1.scd Makefile
	$(call need,scdoc,scdoc)
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< | scdoc >$@

install: $(INSTALLED_PROGRAM) $(OUT)/wallprof.1
	install -D -m 755 $(INSTALLED_PROGRAM) "$(DESTDIR)$(BINDIR)/wallprof"
	install -D -m 644 $(OUT)/wallprof.1 "$(DESTDIR)$(MANDIR)/man1/wallprof.1"
	install -D -m 644 packaging/completion.bash "$(DESTDIR)$(BASHDIR)/wallprof"
	install -D -m 644 packaging/completion.zsh "$(DESTDIR)$(ZSHDIR)/_wallprof"
	install -D -m 644 -t "$(DESTDIR)$(DOCDIR)" README.md
	install -D -m 644 -t "$(DESTDIR)$(DOCDIR)/docs" $(MANUAL_PAGES)

# Folders that other programs share stay, even if empty.
uninstall:
	$(RM) "$(DESTDIR)$(BINDIR)/wallprof" "$(DESTDIR)$(MANDIR)/man1/wallprof.1" \
		"$(DESTDIR)$(BASHDIR)/wallprof" "$(DESTDIR)$(ZSHDIR)/_wallprof" \
		$(foreach page,README.md $(MANUAL_PAGES),"$(DESTDIR)$(DOCDIR)/$(page)")
	for folder in "$(DESTDIR)$(DOCDIR)/docs" "$(DESTDIR)$(DOCDIR)"; do \
		[ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder"; \
	done

static: $(OUT)/static/wallprof

# See packaging/static.c. libc loads its own modules, for character sets and NSS, with __libc_dlopen_mode.
STATIC_FLAGS := -static -Wl,--strip-debug,--wrap=newterm,--wrap=setlocale,--wrap=dlopen \
	-Wl,--wrap=__libc_dlopen_mode,--defsym=__wrap___libc_dlopen_mode=__wrap_dlopen
# GLib refers to the user database only to find a user's name and home, which wallprof never asks for.
STATIC_FLAGS += $(foreach name,getpwuid getpwuid_r getpwnam_r,-Wl,--wrap=$(name),--defsym=__wrap_$(name)=abort)

$(OUT)/static/wallprof: $(call objects_of,packaging/static.c) $(PROGRAM_OBJECTS)
	$(if $(filter-out /%,$(ARCHIVES)),$(error install the static libraries $(filter-out /%,$(ARCHIVES))))
	@mkdir -p $(@D)
	$(LINK) $(STATIC_FLAGS) -o $@ $^ $(PROGRAM_LIBS_yes) 2>$(@D)/link.log || { \
		grep -m3 -v 'in function' $(@D)/link.log; \
		echo "this system's static libraries do not link ($(@D)/link.log). Debian 13's libdw.a is incomplete;"; \
		echo "build the static file on Debian 12, from where it runs on any Linux"; exit 1; } >&2

$(call objects_of,packaging/static.c) build/tidy/packaging/static.ok: $(OUT)/generated/xterm.inc
tidy: build/tidy/packaging/static.ok

# The terminal's description as one string, in the form that ncurses accepts in TERMINFO.
$(OUT)/generated/xterm.inc:
	@mkdir -p $(@D)
	infocmp -0 -q -Q1 xterm | sed -n 's/^hex:.*/"&"/p' | grep . >$@

# Linked dynamically, so that the libraries get Debian's security updates.
$(OUT)/deb/wallprof: $(PROGRAM_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -s -Wl,--as-needed,-z,relro,-z,now -o $@ $^ $(PROGRAM_LIBS_no)

deb: $(OUT)/deb/wallprof $(OUT)/wallprof.1
	$(call need,dpkg-shlibdeps,dpkg-dev)
	$(RM) -r $(OUT)/deb/debian
	$(MAKE) -s install INSTALLED_PROGRAM=$< DESTDIR=$(OUT)/deb/debian/tmp PREFIX=/usr \
		ZSHDIR=/usr/share/zsh/vendor-completions
	packaging/debian/pack.sh $(OUT)/deb $(VERSION)
	@echo "install it with: sudo apt install ./$$(ls $(OUT)/wallprof_$(VERSION)_*.deb)"
