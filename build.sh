#!/bin/sh
# Installs what is missing, then builds wallprof, shows it at work or tests it.
# shellcheck disable=SC2016 # the tables of needs are expanded by eval
set -eu
cd "$(dirname "$0")"

usage="usage: ./build.sh [demo | test | bench | distros]
  ./build.sh        build build/wallprof
  ./build.sh demo   also profile a small I/O-bound program and print the summary
  ./build.sh test   also run the linters and every test
  ./build.sh bench  also measure wallprof beside perf, offcputime, eu-stack and gdb (as root; about an hour)
  ./build.sh distros [RELEASE...]
                    build and test in trees of other Debian releases (as root; 800 MB each)"

# A Debian package, then the command that tells whether it, or something that serves as well, is here.
build_needs='
gcc               has_program "${CC:-cc}"
make              has_program make
pkg-config        has_program pkg-config
libc6-dev         has_header linux/perf_event.h
libglib2.0-dev    has_library glib-2.0
libdw-dev         has_library libdw
libelf-dev        has_library libelf
libunwind-dev     has_library libunwind-ptrace
liblz4-dev        has_library liblz4
libjson-c-dev     has_library json-c
zlib1g-dev        has_library zlib
liblzma-dev       has_library liblzma
libbz2-dev        has_package libbz2-dev
libcapstone-dev   has_library capstone
libncurses-dev    has_library ncursesw
libiberty-dev     has_header libiberty/demangle.h
scdoc             has_package scdoc
dpkg-dev          has_package dpkg-dev
'
test_needs='
libcmocka-dev         has_library cmocka
libcurl4              has_file /usr/lib/*/libcurl.so.4
python3-pytest        /usr/bin/python3 -c "import pytest"
python3-pytest-xdist  /usr/bin/python3 -c "import xdist"
libpython3-dev        has_library python3-embed
black                 has_program black
flake8                has_program flake8
shellcheck            has_program shellcheck
clang                 has_program clang
clang-format          has_program clang-format
clang-tidy            has_program clang-tidy
libclang-rt-dev       has_file "$(clang -print-resource-dir)"/lib/*/libclang_rt.fuzzer*
llvm                  has_program llvm-symbolizer
g++                   has_program g++
binutils-gold         has_program ld.gold
lld                   has_program ld.lld
mold                  has_program mold
musl-tools            has_program musl-gcc
libc6-dbg             has_package libc6-dbg
libdebuginfod1        has_file /usr/lib/*/libdebuginfod.so.1 /usr/lib*/libdebuginfod.so.1
elfutils              has_program eu-strip
xz-utils              has_program xz
dwz                   has_program dwz
golang-go             has_program go
rustc                 rustc --version
nodejs                has_program node
default-jdk-headless  has_program javac
graphviz              has_program dot
valgrind              has_program callgrind_annotate
libdevel-nytprof-perl has_file /usr/share/perl5/Devel/NYTProf/flamegraph.pl
python3-jsonschema    /usr/bin/python3 -c "import jsonschema"
npm                   has_program npm
chromium              has_program chromium
firefox-esr           has_program firefox-esr
node-typescript       has_program tsc
eslint                has_program eslint
mount                 has_program mount
procps                has_program ps
zsh                   has_program zsh
bash-completion       has_file /usr/share/bash-completion/bash_completion
tmux                  has_program tmux
strace                has_program strace
iproute2              has_program ip
sqlite3               has_program sqlite3
wrk                   has_program wrk
redis-server          has_program redis-server
redis-tools           has_program redis-benchmark
nginx-light           has_program nginx
postgresql            has_file /usr/lib/postgresql/*/bin/pgbench /usr/bin/pg_ctl
mariadb-server-core   has_program mariadbd
mariadb-client-core   has_program mariadb
memcached             has_program memcached
gunicorn              has_program gunicorn
puma                  has_program puma
php-fpm               has_file /usr/sbin/php-fpm*
php-dev               has_program php-config
python3-flask         /usr/bin/python3 -c "import flask"
python3-aiohttp       /usr/bin/python3 -c "import aiohttp"
python3-psycopg2      /usr/bin/python3 -c "import psycopg2"
fio                   has_program fio
git                   has_program git
'
guest_needs='
qemu-system-x86  has_program qemu-system-x86_64
qemu-system-arm  has_program qemu-system-aarch64
cpio             has_program cpio
'
cross_needs_x86_64='
gcc-aarch64-linux-gnu  has_program aarch64-linux-gnu-gcc
libc6-dev-arm64-cross  has_package libc6-dev-arm64-cross
'
cross_needs_aarch64='
gcc-x86-64-linux-gnu   has_program x86_64-linux-gnu-gcc
libc6-dev-amd64-cross  has_package libc6-dev-amd64-cross
'
bench_needs='
time          has_file /usr/bin/time
linux-perf    has_program perf
libbpf-tools  has_program offcputime
gdb           has_program gdb
'
distro_needs='
python3                 has_file /usr/bin/python3
mmdebstrap              has_program mmdebstrap
debian-archive-keyring  has_package debian-archive-keyring
mount                   has_program mount
'

# Names for pkg-config. docs/install.md states the same; the Makefile holds the code to this GLib.
oldest_libraries='
glib-2.0          2.66
libdw             0.183
libelf            0.183
libunwind-ptrace  1.3
liblz4            1.9
json-c            0.14
capstone          4.0
'

has_program() { command -v "$1" || test -x "/usr/sbin/$1"; }
has_library() { pkg-config --exists "$1"; }
has_header() { echo "#include <$1>" | ${CC:-cc} -E -; }
has_package() { ! has_program apt-get || dpkg-query -W -f '${Status}' "$1" | grep 'ok installed'; }
has_file() {
    for file; do
        test -e "$file" && return
    done
}

say() { echo "build.sh: $*" >&2; }
fail() {
    say "$@"
    exit 1
}

missing_from() {
    echo "$1" | while read -r package check; do
        eval "$check" >/dev/null 2>&1 </dev/null || printf ' %s' "$package"
    done
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# The tests start servers of their own, so those that were installed only for them should not run as services.
disable_services() {
    for package; do
        case $package in
        redis-server | nginx-light | postgresql | memcached | fio) service=${package%-light} ;;
        php-fpm) service=$(basename /lib/systemd/system/php*-fpm.service) ;;
        *) continue ;;
        esac
        as_root systemctl --quiet disable "$service" || say "could not disable the $package service"
    done
}

install_packages() {
    has_program apt-get >/dev/null || fail "install your distribution's equivalent of these Debian packages: $*"
    [ "$(id -u)" = 0 ] || has_program sudo >/dev/null || fail "there is no sudo; as root, run: apt-get install $*"
    say "installing with apt: $*"
    as_root apt-get update -qq >&2 || say "could not update apt's lists; trying with the old ones"
    # SYSTEMD_OFFLINE and RUNLEVEL keep the packages' scripts from starting services.
    as_root env DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 RUNLEVEL=1 \
        apt-get install -y -qq --no-install-recommends --no-remove "$@" >&2 ||
        fail "apt failed; mend what it reports above, then run this again"
    if [ -d /run/systemd/system ]; then
        disable_services "$@"
    fi
}

provide() {
    missing=$(missing_from "$1")
    # shellcheck disable=SC2086 # one word per package
    [ -z "$missing" ] || install_packages $missing
}

# Not fatal: without apt there are no kernels to boot, and a cross compiler conflicts with gcc-multilib.
provide_for_guests() {
    case $(uname -m) in
    aarch64) (provide "$guest_needs$cross_needs_aarch64") ;;
    *) (provide "$guest_needs$cross_needs_x86_64") ;;
    esac || say "going on; the tests in guests that need those packages will be skipped"
}

compiles() { printf '%s\n' "$@" | ${CC:-cc} -E - >/dev/null 2>&1; }

too_old() {
    echo "$oldest_libraries" | while read -r library oldest; do
        [ -z "$library" ] || pkg-config --atleast-version="$oldest" "$library" ||
            echo "  $library $oldest or later; this system has $(pkg-config --modversion "$library")"
    done
    compiles '#if __GNUC__ < 10 && __clang_major__ < 14' '#error' '#endif' ||
        echo "  GCC 10 or Clang 14, or later; set CC to one"
    compiles '#include <features.h>' '#if !__GLIBC_PREREQ(2, 31)' '#error' '#endif' ||
        echo "  glibc 2.31 or later"
    compiles '#include <linux/version.h>' '#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 10, 0)' '#error' '#endif' ||
        echo "  the headers of Linux 5.10 or later"
}

check_versions() {
    wanted=$(too_old)
    [ -z "$wanted" ] || fail "building wallprof needs
$wanted
Upgrade, or run \`make static\` on Debian 12 and copy build/static/wallprof here."
}

build() {
    provide "$build_needs"
    check_versions
    make -s -j"$(nproc)" all "$@"
    say "built build/wallprof"
}

case $* in
'')
    build
    ;;
demo)
    build build/demo/ledger
    say "running: build/wallprof -o build/demo.data -- build/demo/ledger build/demo/ledger.log"
    exec build/wallprof -o build/demo.data -- build/demo/ledger build/demo/ledger.log
    ;;
test)
    provide "$build_needs$test_needs"
    check_versions
    provide_for_guests
    exec /usr/bin/python3 tests/run.py
    ;;
bench)
    provide "$build_needs$test_needs$bench_needs"
    build tools
    exec make -s bench
    ;;
distros | 'distros '*)
    shift
    provide "$distro_needs"
    exec env PYTHONPATH=tests:tests/vm /usr/bin/python3 tests/distros/check.py "$@"
    ;;
-h | --help)
    echo "$usage"
    ;;
*)
    echo "$usage" >&2
    exit 2
    ;;
esac
