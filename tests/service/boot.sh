#!/bin/sh
# Boots systemd as PID 1 of new namespaces, on a copy-on-write view of this machine.
# Arguments: an empty folder, then FOLDER:PLACE for each folder to show inside, read-only.
set -eu
[ $$ = 1 ] || { echo "This must be the first process of its own namespaces." >&2; exit 1; }
PATH=/usr/sbin:/usr/bin:/sbin:/bin
mount -t tmpfs tmpfs "$1"
cd "$1"
shift
mkdir changes work root
mount -t overlay overlay -o lowerdir=/,upperdir=changes,workdir=work root
cd root

for folder in dev run tmp opt etc/systemd/system var/log; do
    mount -t tmpfs -o mode=755 tmpfs $folder
done
chmod 1777 tmp
for pair; do
    mkdir -p ".${pair##*:}"
    mount --bind -o ro "${pair%:*}" ".${pair##*:}"
done
for device in null zero full random urandom; do cp -a /dev/$device dev/; done
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mkdir .old
pivot_root . .old
umount --lazy /.old
rm -rf etc/edged var/lib/edged var/cache/edged usr/local/bin/edged

# Of this machine's units, only the journal's are there to be started.
mkdir run/units
cp lib/systemd/system/systemd-journald.service lib/systemd/system/systemd-journald.socket run/units
for target in sysinit basic multi-user; do echo '[Unit]' >run/units/$target.target; done
echo 'Wants=systemd-journald.service' >>run/units/multi-user.target
mkdir -p etc/systemd/journald.conf.d
printf '[Journal]\nReadKMsg=no\nAudit=\n' >etc/systemd/journald.conf.d/box.conf

exec setpriv --bounding-set -sys_boot,-sys_time,-sys_module,-sys_rawio,-syslog,-audit_control,-audit_read \
    env -i container=edged-test SYSTEMD_UNIT_PATH=/etc/systemd/system:/run/units \
    SYSTEMD_GENERATOR_PATH=/nonexistent /lib/systemd/systemd --unit=multi-user.target
