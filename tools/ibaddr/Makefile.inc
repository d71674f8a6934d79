# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

ibaddr_LIBS := libmnl json-c librdmacm libibverbs

install::
	install -Dm644 ibaddr/completion.bash \
		'$(DESTDIR)$(PREFIX)/share/bash-completion/completions/ibaddr'
