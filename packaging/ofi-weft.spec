# Build it from the archive of "meson dist": rpmbuild -tb ofi_weft-VERSION.tar.xz
# Where there is no lowdown, --without man_pages leaves the manual in Markdown.
%bcond_without man_pages

Name:           ofi-weft
Version:        1.1.0
Release:        1%{?dist}
Summary:        Reliable-datagram libfabric provider over verbs and tcp
License:        BSD-2-Clause
Source0:        ofi_weft-%{version}.tar.xz

BuildRequires:  gcc
BuildRequires:  meson >= 1.0.0
BuildRequires:  pkgconfig(libfabric) >= 1.17
BuildRequires:  pkgconfig(libibverbs)
BuildRequires:  pkgconfig(libsodium)
BuildRequires:  pkgconfig(libxxhash) >= 0.8
BuildRequires:  pkgconfig(jansson) >= 2.11
BuildRequires:  pkgconfig(ncursesw)
%if %{with man_pages}
BuildRequires:  lowdown
%endif
# The symbol versions alone would admit older releases.
Requires:       libfabric >= 1.17

%description
ofi_weft gives MPI and other libfabric programs FI_EP_RDM endpoints over the
connections of the verbs and tcp providers, and resumes broken connections
without loss. It comes with weft_info, weft_top, weft_bench and the manual,
which begins at fi_weft(7).

%package devel
Summary:        Header for the error causes and counters of ofi_weft
Requires:       %{name}%{?_isa} = %{version}-%{release}
Requires:       pkgconfig(libfabric) >= 1.17

%description devel
The header and the pkg-config file for programs that read ofi_weft's error
causes and counters. Other programs need only libfabric's headers.

%prep
%setup -q -n ofi_weft-%{version}

%build
# The distributions' Meson macros choose the plain build type, which would
# leave out the plug-in's link-time optimization. Their -O2 would override -O3.
%{?set_build_flags}
export CFLAGS="${CFLAGS:-%{optflags}} -O3"
meson setup --prefix=%{_prefix} --bindir=%{_bindir} --libdir=%{_libdir} \
    --includedir=%{_includedir} --datadir=%{_datadir} --mandir=%{_mandir} \
    --buildtype=release -Dtests=disabled build-rpm
meson compile -C build-rpm %{?_smp_mflags}

%install
meson install -C build-rpm --no-rebuild --destdir %{buildroot}
%if %{without man_pages}
rm -rf %{buildroot}%{_mandir} %{buildroot}%{_datadir}/doc/ofi_weft
%endif

%files
%license LICENSE
%doc README.md
%{_bindir}/weft_*
%dir %{_libdir}/libfabric
%{_libdir}/libfabric/libweft-fi.so
%if %{with man_pages}
%{_mandir}/man[17]/*weft*
%else
%doc man/*weft*.md
%endif

%files devel
%{_includedir}/rdma/fi_ext_weft.h
%{_libdir}/pkgconfig/ofi_weft.pc

%changelog
* Fri Jan 01 2027 ofi_weft maintainers <maintainers@users.noreply.ofiweft.example> - 1.1.0-1
- First RPM package.
