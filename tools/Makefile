# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Each folder here is one program. Its Makefile.inc names the libraries it needs
# in NAME_LIBS, and may add rules to "install".

O ?= ../build/tools
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
MIN_GCC ?= 16

PROGRAMS := $(patsubst %/Makefile.inc,%,$(wildcard */Makefile.inc))
FLAGS := -std=gnu23 -pthread -Wall -Wextra -D_GNU_SOURCE -I../include/uapi
FLAGS += -DVERSION='"$(file <../VERSION)"'

.PHONY: all install
all: $(PROGRAMS:%=$(O)/%)

install:: all
	install -D -t '$(DESTDIR)$(PREFIX)/sbin' $(PROGRAMS:%=$(O)/%)
	$(foreach page,$(wildcard $(PROGRAMS:%=%/*.[1-8])),install -Dm644 \
		-t '$(DESTDIR)$(PREFIX)/share/man/man$(subst .,,$(suffix $(page)))' $(page) &&) true

include $(PROGRAMS:%=%/Makefile.inc)

.SECONDEXPANSION:
$(PROGRAMS:%=$(O)/%): $(O)/%: $$(wildcard %/*.[ch]) $(wildcard ../include/uapi/rdma/*.h) ../VERSION
	@test "$$($(CC) -dumpversion | cut -d. -f1)" -ge $(MIN_GCC) || { \
		echo 'The tools need GCC $(MIN_GCC) or later, and $(firstword $(CC)) is older. Name one, as in CC=gcc-$(MIN_GCC).'; \
		exit 1; } >&2
	@pkg-config --print-errors --exists $($*_LIBS)
	@mkdir -p $(O)
	$(CC) $(FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) \
		$$(pkg-config --cflags --libs $($*_LIBS))
