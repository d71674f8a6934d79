# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Each C file here is one program for the guest, and each in preload/ a library for LD_PRELOAD.

O ?= ../../build/programs
FLAGS := -std=gnu23 -O2 -Wall -Wextra -Werror -D_GNU_SOURCE

all: $(patsubst %.c,$(O)/%,$(wildcard *.c))
all: $(patsubst preload/%.c,$(O)/%.so,$(wildcard preload/*.c))

$(O)/%: %.c $(wildcard *.h)
	@mkdir -p $(O)
	$(CC) $(FLAGS) -pthread -o $@ $< -lrdmacm -libverbs

$(O)/%.so: preload/%.c
	@mkdir -p $(O)
	$(CC) $(FLAGS) -shared -fPIC -o $@ $<
