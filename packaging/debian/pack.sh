#!/bin/sh
# Usage: pack.sh FOLDER VERSION
# Packs what `make deb` has installed in FOLDER/debian/tmp, and puts the package beside FOLDER.
set -eu
umask 022
templates=$(realpath "$(dirname "$0")")
version=$2
cd "$1"
root=debian/tmp
docs=$root/usr/share/doc/wallprof

cp "$templates/control" debian/control
cat >debian/changelog <<END
wallprof ($version) unstable; urgency=medium

  * Release $version.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -R -u -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")
END

install -m 644 "$templates/copyright" $docs/copyright
gzip -9n <debian/changelog >$docs/changelog.gz
gzip -9n $root/usr/share/man/man1/wallprof.1
strip --remove-section=.comment $root/usr/bin/wallprof

mkdir $root/DEBIAN
(cd $root && find usr -type f | LC_ALL=C sort | xargs md5sum) >$root/DEBIAN/md5sums
dpkg-shlibdeps $root/usr/bin/wallprof
# shellcheck disable=SC2016 # the fields are dpkg's
dpkg-gencontrol -Vmisc:Built-Using="$(dpkg-query -W -f '${source:Package} (= ${source:Version})' libiberty-dev)"
chmod -R g-s $root # as inherited from a shared checkout
dpkg-deb --root-owner-group --build $root .. >/dev/null
