# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# scripts/rpm defines ib_addr_version. The distributions' own macros for systemd
# and DKMS are left out, so that any rpmbuild makes the same packages.

%global debug_package %{nil}
%global _build_id_links none
# Debian's copy of this script does not run under its own shell.
%global __brp_compress %{nil}
%global unitdir %{_prefix}/lib/systemd/system

Name:           ib-addr
Version:        %{ib_addr_version}
Release:        1%{?dist}
Summary:        IP to RDMA address resolver for Linux
License:        GPL-2.0-only OR Linux-OpenIB
Group:          System Environment/Kernel
Packager:       The ib_addr maintainers <maintainers@ib-addr.example>
Source0:        %{name}-%{version}.tar.gz
BuildRequires:  gcc make pkgconfig(json-c) pkgconfig(libibverbs) pkgconfig(libmnl) pkgconfig(librdmacm)

%description
The ib_addr module takes over the resolver in ib_core that turns an IP address
into an RDMA port and a link address.

%package dkms
Summary:        IP to RDMA address resolver for Linux - DKMS source
Group:          System Environment/Kernel
BuildArch:      noarch
Requires:       dkms >= 2.8
Requires:       gcc kmod make
Requires(preun): dkms
Requires(posttrans): dkms
Recommends:     %{name}-tools

%description dkms
The ib_addr module takes over the resolver in ib_core that turns an IP address
into an RDMA port and a link address, without a reboot. Unloading it hands the
work back.

This package holds the source, which DKMS builds for each kernel, and the
header for kernel modules that call ib_addr directly.

%package tools
Summary:        IP to RDMA address resolver for Linux - tools
Group:          Applications/System
Requires:       /bin/kill
Recommends:     rdma-core
Suggests:       %{name}-dkms

%description tools
This package holds ibaddr, which queries and monitors the ib_addr resolver, and
ibaddrd, which answers the kernel's IP-to-GID and path record queries from
tables, for fabrics with InfiniBand routers.

%prep
%setup -q

%build
%set_build_flags
%make_build tools CFLAGS="$CFLAGS -fPIE" LDFLAGS="$LDFLAGS -pie -s -Wl,-z,relro,-z,now"

%install
make install-tools install-dkms DESTDIR=%{buildroot} PREFIX=%{_prefix}
gzip -9n %{buildroot}%{_mandir}/man?/*.[58]
install -Dm644 packaging/ibaddrd.service %{buildroot}%{unitdir}/ibaddrd.service
install -Dm644 packaging/ibaddrd.default %{buildroot}%{_sysconfdir}/default/ibaddrd

# An upgrade runs the old package's preun before the new one's posttrans, so
# this pair also works when the version stays the same.
%preun dkms
if [ -n "$(dkms status -m %{name} -v %{version})" ]; then
	dkms remove -m %{name} -v %{version} --all || :
fi

%posttrans dkms
[ -n "$(dkms status -m %{name} -v %{version})" ] || dkms add -m %{name} -v %{version}
for modules in /lib/modules/*; do
	# DKMS says why it skips a kernel or fails, and the other kernels still get their turn.
	[ ! -e "$modules/build/Makefile" ] ||
		dkms install -m %{name} -v %{version} -k "$(basename "$modules")" || :
done

# Enabling is safe by default: the service starts only if it has a table.
%post tools
[ "$1" -gt 1 ] || systemctl --quiet enable ibaddrd.service || :

%preun tools
if [ "$1" -eq 0 ]; then
	[ ! -d /run/systemd/system ] || systemctl stop ibaddrd.service || :
	systemctl --quiet disable ibaddrd.service || :
fi

%postun tools
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || :
	[ "$1" -eq 0 ] || systemctl try-restart ibaddrd.service || :
fi

%files dkms
%license LICENSE
%doc docs/*.md
%{_usrsrc}/%{name}-%{version}
%{_includedir}/ib_addr

%files tools
%license LICENSE
%{_prefix}/sbin/ibaddr
%{_prefix}/sbin/ibaddrd
%{_mandir}/man5/ibaddr*.5*
%{_mandir}/man8/ibaddr*.8*
%{_datadir}/bash-completion/completions/ibaddr
%{unitdir}/ibaddrd.service
%config(noreplace) %{_sysconfdir}/default/ibaddrd

%changelog
* Mon Jan 04 2027 The ib_addr maintainers <maintainers@ib-addr.example> - %{version}-1
- See CHANGELOG.md.
