# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Each C file here is one program for the guest.

O ?= ../../build/programs

all: $(patsubst %.c,$(O)/%,$(wildcard *.c))

$(O)/%: %.c $(wildcard *.h)
	@mkdir -p $(O)
	$(CC) -O2 -Wall -Wextra -Werror -D_GNU_SOURCE -pthread -o $@ $< -lrdmacm -libverbs
