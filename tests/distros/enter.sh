#!/bin/sh
# enter.sh TREE COMMAND...: runs the command with TREE as its root, the project in /src and TREE/out as its build/.
# The mounts are in a namespace of its own, and end with it.
set -eu
tree=$(realpath "$1")
shift
# Unlike chroot, pivot_root lets the tests make user namespaces.
# shellcheck disable=SC2016 # for the inner shell
exec unshare --mount --propagation private sh -ec '
    tree=$1 project=$2
    shift 2
    mount --bind "$tree" "$tree"
    cd "$tree"
    mkdir -p src out host "$project/build"
    for folder in dev proc sys; do mount --rbind "/$folder" "$folder"; done
    mount --bind -o ro "$project" src
    mount --bind out src/build
    pivot_root . host
    export PATH=/usr/sbin:/usr/bin:/sbin:/bin
    hash -r
    umount --lazy /host
    cd /src
    exec env -i PATH="$PATH" HOME=/root LANG=C.UTF-8 PYTHONDONTWRITEBYTECODE=1 "$@"
' sh "$tree" "$(realpath "$(dirname "$0")/../..")" "$@"
