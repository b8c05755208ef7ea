#!/bin/sh
# Unpacks packages of Debian's for arm64 into a folder, from the system's own sources. apt keeps its lists there, so
# the system stays as it is.
set -eu
folder=$1
shift
[ "$(cat "$folder/packages" 2>/dev/null)" != "$*" ] || exit 0

rm -rf "$folder"
mkdir -p "$folder/apt/lists/partial"
cd "$folder/apt"
for action in update "download $*"; do
    # shellcheck disable=SC2086 # the action has several words
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64 -o "Dir::State::Lists=$PWD/lists" \
        -o "Dir::Cache=$PWD" -o Dir::State::Status=/dev/null -o "APT::Sandbox::User=$(id -un)" $action || [ "$action" = update ]
done
for package in *.deb; do dpkg-deb --extract "$package" ..; done
cd ..
rm -rf apt
echo "$*" >packages
