# `make VARIANT=tsan` builds under ThreadSanitizer, in build/tsan/.
SANITIZE_tsan := -fsanitize=thread -static-libtsan -Wno-tsan

ifeq ($(VARIANT),tsan)
WRAPPED := $(shell sed -n 's/^WRAP.[a-z]*, \([a-z_]*\),.*/\1/p' tests/tsan/glib_order.c)
LDFLAGS += $(WRAPPED:%=-Wl,--wrap=%)

$(OUT)/wallprof: $(call objects_of,tests/tsan/glib_order.c)

$(OUT)/one_race: $(call objects_of,tests/tsan/one_race.c tests/tsan/glib_order.c)
	$(LINK) -o $@ $^ $(LIBS)
endif
