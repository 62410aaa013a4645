#!/bin/sh
# Installs or upgrades the service. See docs/service.md.
# Each version is built in a folder of its own, and /opt/edged is a link to the one in use.
set -eu
umask 022
PATH=$PATH:/usr/sbin:/sbin

here=$(dirname "$(readlink -f "$0")")
python=${PYTHON:-/usr/bin/python3}
current=/opt/edged
versions=/opt/edged-versions
units=/etc/systemd/system
extras='' version='' previous='' running='' added_config='' switched=''

usage() {
    cat <<END
Usage: $0 [--with EXTRAS] LOOM [CONFIG]
Installs or upgrades edged, and starts the service edged@LOOM.
  LOOM    a name such as loom-17: letters, digits, - and _
  CONFIG  becomes /etc/edged/LOOM.yaml; without either, a simulated loom runs
  EXTRAS  any of genicam,gentl,cuda,tensorrt; those installed already are kept
END
}

fail() {
    echo "$1" >&2
    exit "${2:-1}"
}

read_arguments() {
    loom='' given=''
    while [ $# -gt 0 ]; do
        case $1 in
        -h | --help) usage && exit ;;
        --with) [ $# -gt 1 ] || fail "$(usage)" 2; extras=$extras,$2; shift ;;
        --with=*) extras=$extras,${1#*=} ;;
        -* | '') fail "$(usage)" 2 ;;
        *) [ -z "$given" ] || fail "$(usage)" 2; if [ "$loom" ]; then given=$1; else loom=$1; fi ;;
        esac
        shift
    done
    case $loom in '' | *[!A-Za-z0-9_-]*) fail "$(usage)" 2 ;; esac
    [ ${#loom} -le 64 ] || fail "The loom's name is over 64 characters. Shorten it." 2
    for extra in $(echo "$extras" | tr , ' '); do
        case $extra in
        genicam | gentl | cuda | tensorrt) ;;
        *) fail "There is no extra $extra. Choose from genicam, gentl, cuda and tensorrt." 2 ;;
        esac
    done
    config=/etc/edged/$loom.yaml
}

check_machine() {
    [ "$(id -u)" = 0 ] || fail "Run this as root, as with sudo."
    [ -d /run/systemd/system ] || fail "systemd is not running here. Use \`edged run\` instead."
    "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
        fail "$python is not Python 3.11 or later with venv. Install python3-venv, or set PYTHON."
    [ -z "$given" ] || [ -f "$given" ] || fail "$given: no such file." 78
    if [ "$given" ] && [ -e "$config" ] && ! cmp -s "$given" "$config"; then
        fail "$config exists and differs from $given. Edit it there, and leave CONFIG out." 2
    fi
}

# An upgrade that dropped an extra would leave a loom without its camera or GPU.
keep_extras() {
    for pair in genicam:pygobject gentl:harvesters cuda:nvidia_cudnn tensorrt:tensorrt; do
        found=$(find "$current"/lib/python*/site-packages -maxdepth 1 \
            -iname "${pair#*:}*.dist-info" 2>/dev/null || true)
        extras=$extras${found:+,${pair%:*}}
    done
    [ ! -f "$here/extras" ] || extras=$extras,$(cat "$here/extras")
    extras=$(echo "$extras" | tr , '\n' | sort -u | xargs | tr ' ' ,)
}

build() {
    echo "Installing edged${extras:+ with $extras}. This takes a few minutes."
    version=$(mktemp -d "$versions/$(date +%Y-%m-%d).XXXX")
    chmod 755 "$version"
    "$python" -m venv "$version"
    if [ -d "$here/wheels" ]; then
        set -- "$here"/wheels/edged-*.whl
        "$version/bin/python" -m pip install --quiet --no-index --find-links "$here/wheels" \
            "$1${extras:+[$extras]}" ||
            fail "Make the bundle with these extras, on the same system and Python as this one."
        cp -R --no-preserve=mode "$here/models" "$version/models"
    else
        "$version/bin/python" -m pip install --quiet "$here/..${extras:+[$extras]}" ||
            fail "pip failed. docs/service.md covers the extras, and looms with no internet."
        "$version/bin/edged" model build --out "$version/models" >/dev/null
    fi
    getent passwd edged >/dev/null ||
        useradd --system --user-group --home-dir /nonexistent --shell /usr/sbin/nologin edged
    as_service "$loom" "$version/bin/edged" --version ||
        fail "The user edged cannot run it. Set PYTHON to a Python outside the home folders."
}

# Runs a command as the service of the loom $1 would.
as_service() (
    state=/var/lib/edged/$1
    shift
    cd /
    setpriv --reuid edged --regid "$(id -g edged)" --groups video --reset-env \
        env STATE_DIRECTORY="$state" "$@"
)

starter_config() {
    step=$(find /etc/edged -maxdepth 1 -name '*.yaml' | wc -l)
    while grep -qsE ":($((5556 + 2 * step))|$((5557 + 2 * step))|$((8080 + step)))\b" \
        /etc/edged/*.yaml; do
        step=$((step + 1))
    done
    sed "s/@LOOM@/$loom/; s/@PUBLISH@/$((5556 + 2 * step))/; s/@REPLAY@/$((5557 + 2 * step))/
         s/@PANEL@/$((8080 + step))/" "$here/starter.yaml"
}

add_config() {
    mkdir -p /etc/edged
    if [ -e "$config" ] || [ -L "$config" ]; then return; fi
    if [ "$given" ]; then cat -- "$given"; else starter_config; fi >"$version/first.yaml"
    added_config=yes
    # It may come to hold passwords.
    install -m 640 -g "$(id -g edged)" "$version/first.yaml" "$config"
    rm "$version/first.yaml"
}

check_configs() {
    for name in $looms; do
        as_service "$name" "$version/bin/edged" check "/etc/edged/$name.yaml" >/dev/null ||
            fail "Correct ${given:-the config} and run this again. Paths start at /etc/edged." 78
    done
}

# The unit may write to /var/lib/edged/LOOM alone.
allow_state_dir() {
    folder=$(as_service "$loom" "$version/bin/python" -c 'import sys, pathlib, edged.config as c
print(c.load_config(pathlib.Path(sys.argv[1])).state_dir.resolve())' "$config")
    [ "$folder" != "/var/lib/edged/$loom" ] || return 0
    case $folder/ in
    /home/* | /root/* | /run/* | /tmp/* | /var/tmp/* | "$versions"/* | "$current"/* | *[\"\\%]*)
        fail "state_dir: the service cannot keep $folder. Use /var/lib/edged/$loom." 78 ;;
    esac
    if [ ! -e "$folder" ] || [ "$folder" = /var/lib/edged ]; then
        install -d -o edged -g "$(id -g edged)" "$folder"
    fi
    as_service "$loom" test -w "$folder" ||
        fail "state_dir: the user edged cannot write to $folder. Give it a folder of its own." 78
    mkdir -p "$units/edged@$loom.service.d"
    # Earlier folders stay listed, since the last good config may name one.
    drop_in=$units/edged@$loom.service.d/state-dir.conf
    grep -qsF "\"-$folder\"" "$drop_in" ||
        printf '[Unit]\nRequiresMountsFor="%s"\n[Service]\nReadWritePaths="-%s"\n' \
            "$folder" "$folder" >>"$drop_in"
}

# Makes the version $1 and its unit the ones in use. Renames are whole after a power cut.
use() {
    cp "$1/edged@.service" "$units/.edged.new"
    ln -sfn "$1" "$current.new"
    sync "$units/.edged.new"
    mv -T "$current.new" "$current"
    mv "$units/.edged.new" "$units/edged@.service"
    systemctl daemon-reload
}

switch() {
    cp "$here/edged@.service" "$version/"
    if [ -e "$current" ]; then
        previous=$(readlink -f "$current")
        cp "$units/edged@.service" "$previous/" 2>/dev/null || cp "$here/edged@.service" "$previous/"
    fi
    sync -f "$version" /etc/edged
    if [ -d "$current" ] && [ ! -L "$current" ]; then # It was installed by hand.
        previous=$(mktemp -d "$versions/by-hand.XXXX")
        mv -T "$current" "$previous"
    fi
    switched=yes
    use "$version"
    for name in $looms; do
        echo "Starting edged@$name."
        since=$(date +%s)
        systemctl restart "edged@$name" && continue
        journalctl --unit "edged@$name" --since "@$since" --lines 15 --output cat --no-pager >&2
        fail "edged@$name did not start."
    done
}

undo() {
    status=$?
    set +e
    trap '' HUP INT TERM PIPE
    if [ "$switched" ]; then
        systemctl stop "edged@$loom"
        if [ "$previous" ]; then use "$previous"; else rm -f "$current" "$units/edged@.service"; fi
        for name in $running; do systemctl restart "edged@$name"; done
    fi
    [ -z "$added_config" ] || rm -f "$config"
    [ -z "$version" ] || rm -rf "$version"
    echo "The install failed.${running:+ The earlier version stays in use.}" >&2
    exit "$status"
}

finish() {
    systemctl enable --quiet "edged@$loom"
    install -D -m 644 "$here/70-edged.rules" /etc/udev/rules.d/70-edged.rules
    [ -e /usr/local/bin/edged ] || ln -sf "$current/bin/edged" /usr/local/bin/edged
    for old in "$versions"/*; do
        case $(readlink -f "$old") in "$(readlink -f "$version")" | "$previous") ;; *) rm -rf "$old" ;; esac
    done
    sync -f "$units"
    for name in $looms; do systemctl show --value --property StatusText "edged@$name"; done
    echo "edged@$loom is running, and starts with the machine. Its config is $config."
    if [ "$added_config" ] && [ -z "$given" ]; then
        echo "Its cloth is SIMULATED until you put the loom's camera there."
        echo "The panel is at http://$(sed -n 's/^  listen: //p' "$config")/"
    fi
}

read_arguments "$@"
check_machine
mkdir -p "$versions"
exec 9<"$versions"
flock --nonblock 9 || fail "Another install is running. Wait for it to end."
trap undo EXIT
trap 'exit 1' HUP INT TERM PIPE
keep_extras
build
running=$(systemctl list-units --plain --no-legend --state=active,activating,reloading 'edged@*' |
    sed -n 's/^edged@\([^ ]*\)\.service .*/\1/p')
looms=$(printf '%s\n%s\n' "$loom" "$running" | sort -u)
add_config
check_configs
allow_state_dir
switch
trap - EXIT
finish
