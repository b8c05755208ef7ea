#!/bin/sh
# A gpuenv pack: this script, a program that unpacks, and a GPU environment. It needs @system@ with glibc.
# Parts: @parts@
set -eu

usage() {
    cat <<END
usage: sh $0 DIR [--kernel[=NAME]] [--certify LEVEL] [--json]

Unpacks the environment into DIR, and checks it there.
  --kernel[=NAME]  register it with Jupyter, by default under the name of DIR
  --certify LEVEL  the level that must be reached, and where to stop: linked, loaded or gpu
  --json           print the certificate as JSON
END
}
fail() {
    printf 'error: %s\nhint: %s\n' "$2" "$3" >&2
    exit "$1"
}

case ${1-} in
-h | --help) usage && exit ;;
'' | -*) usage >&2 && exit 2 ;;
esac
[ -f "$0" ] || fail 2 "a pack cannot be read from a pipe" "save it, and run: sh FILE DIR"
[ "$(uname -sm)" = "@system@" ] || fail 2 "this pack is for @system@, not $(uname -sm)" "use such a machine"
mkdir -p -- "$1" || fail 2 "cannot make the folder $1" "name one that you may write to"

# In DIR and not in /tmp, where programs are often forbidden. The program removes itself.
# Tasks on other nodes or in other containers share DIR, and may have this process's id.
program=$(mktemp -- "$1/.gpuenv-unpack-XXXXXX") || fail 3 "cannot write to $1" "name a folder that you may write to"
trap 'rm -f -- "$program"' EXIT
tail -c +@first@ <"$0" 2>/dev/null | head -c @size@ >"$program" ||
    fail 3 "cannot write to $1" "name a folder that you may write to, on a disk with room"
[ "$(cksum <"$program")" = "@cksum@" ] || fail 3 "$0 is damaged" "copy or download it again, as a binary file"
chmod u+x "$program"
"$program" --try 2>/dev/null || fail 3 "programs cannot run from $1" "name a folder on a disk not mounted noexec, on a host with glibc"
exec "$program" "$0" @id@ @offsets@ "$@"
