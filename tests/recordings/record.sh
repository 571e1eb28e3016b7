#!/bin/sh
# Usage, as root: record.sh WALLPROF FOLDER. Records mixed.c in four ways, two Python threads,
# and for the page a pipeline with turns.c, and some tasks.
# It all runs in new namespaces, so the recordings show no process, socket or path from outside.
set -eu
[ $$ = 1 ] || exec unshare --pid --fork --mount-proc --net "$0" "$@"
folder=$(realpath "$2")
mount -t tmpfs tmpfs /srv
cp "$1" /srv/wallprof
cp "$(dirname "$0")"/*.c /srv
cd /srv
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
ip link set lo up
cc -D_GNU_SOURCE -Og -g -pthread -o mixed mixed.c

./wallprof record -F 49 -o plain.data -- ./mixed
./wallprof record -F 49 -o events.data -e page-faults,context-switches -- ./mixed
./wallprof record -F 49 -o system.data -a -- ./mixed
setpriv --reuid 65534 --regid 65534 --clear-groups sh -c 'mkdir user && cd user &&
    ../wallprof record -F 49 -o unprivileged.data -- ../mixed'
./wallprof record -F 49 -o python.data -- python3 -Sc 'import threading as t
for _ in 1, 2: t.Thread(target=lambda: [0 for _ in range(5000000) if 0]).start()'
cc -D_GNU_SOURCE -Og -g -pthread -o turns turns.c
./wallprof record -o turns.data -- sh -c './turns | gzip | cat >/dev/null'
./wallprof record -F 49 -o tasks.data -- python3 -Sc 'import asyncio
async def fetch(lock):
    async with lock: await asyncio.sleep(2)
async def main():
    lock = asyncio.Lock()
    await asyncio.wait([asyncio.create_task(fetch(lock)) for _ in range(8)], timeout=1.5)
asyncio.run(main())'
install -m 644 ./*.data user/*.data "$folder"
