#!/bin/busybox sh
# A guest's first process. It stays, to reap orphans.
# shellcheck shell=dash
set -e
export PATH=/usr/bin:/usr/sbin:/busybox HOME=/tmp
/bin/busybox mkdir -p /busybox /dev /etc /proc /run /sys /tmp /var/tmp
/bin/busybox --install -s /busybox
ln -s busybox /bin/sh
chmod -R a+rX / # whatever the host's umask
chmod 1777 /tmp /var/tmp
echo 'root:x:0:0::/tmp:/bin/sh
nobody:x:65534:65534::/tmp:/bin/sh' >/etc/passwd

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts
mount -t devpts devpts /dev/pts
ip link set lo up
for module in /modules/*; do
    [ ! -e "$module" ] || insmod "$module" # there are none if all are built in
done
# The device file is there before it can be opened. The name comes later.
until [ -e /sys/class/virtio-ports/vport0p1/name ]; do
    sleep 0.02
done
agent <>/dev/vport0p1 >&0
