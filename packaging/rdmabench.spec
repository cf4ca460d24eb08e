# Builds against the distribution's Open MPI. For another MPI:
#   rpmbuild -tb --define 'mpicc /opt/mpi/bin/mpicc' rdmabench-VERSION.tar.gz
%{!?mpicc:%global distribution_mpi 1}

# No package provides a plain libmpi.so.40: RHEL's Open MPI adds "(openmpi-x86_64)" to the name,
# which rpmbuild does only for programs under %%{_libdir}/openmpi. Another MPI may be in no package.
%global __requires_exclude ^libmpi

%if 0%{?distribution_mpi}
# With this path, "rdmabench report" works without "module load".
%global mpi_arguments MPICC=mpicc MPI_LIBS=-Wl,-rpath,%{_libdir}/openmpi/lib
%else
%global mpi_arguments MPICC=%{mpicc}
# That check refuses a run path outside the system's folders.
%global __brp_check_rpaths %{nil}
%endif

Name:           rdmabench
Version:        0.2.0
Release:        1%{?dist}
Summary:        Latency, bandwidth and acceptance tests for RDMA fabrics
License:        BSD-2-Clause
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(cmocka)
BuildRequires:  pkgconfig(hwloc) >= 2.0
BuildRequires:  pkgconfig(nettle)
BuildRequires:  pkgconfig(expat)
BuildRequires:  pkgconfig(yajl) >= 2.1
BuildRequires:  pkgconfig(yaml-0.1)
BuildRequires:  pkgconfig(libibnetdisc)
BuildRequires:  pkgconfig(libibmad)
BuildRequires:  pkgconfig(libibumad)
BuildRequires:  rdma-core-devel
%if 0%{?distribution_mpi}
BuildRequires:  openmpi-devel
Requires:       openmpi
%endif

%description
rdmabench measures every pair of ports of an InfiniBand, RoCE or iWARP fabric
with raw verbs, and names the port, host or link that is at fault. MPI starts
its ranks. It writes text, CSV, JSON and a self-contained HTML report.

%prep
%setup -q

%build
%{?distribution_mpi:%{?_openmpi_load}}
%configure --with-yaml --with-ibnetdisc --docdir=%{_docdir}/%{name} %{mpi_arguments}
%make_build

%install
%make_install

%check
%{?distribution_mpi:%{?_openmpi_load}}
%make_build check-unit

%files
%license LICENSE
%{_bindir}/rdmabench
%{_mandir}/man1/rdmabench.1*
%{_datadir}/bash-completion/completions/rdmabench
%{_docdir}/%{name}/
