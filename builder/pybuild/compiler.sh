#!/bin/sh
# Stands before one of the build's compilers. Many a setup.py adds the host's folders, whose headers and
# libraries clash with the sysroot's, so the build's own folders are put in their place.
tools=${0%/*/*}
previous=
for word; do
    shift
    case $previous:$word in
    # Older builds of conda's Python pass this, which sends the linker to the host's C library.
    *:-Wl,--sysroot=/) continue ;;
    -I:/* | -L:/* | -isystem:/* | *:-I/* | *:-L/* | *:-isystem/*)
        flag=${word%%/*}
        case ${word#"$flag"} in
        "${tools%/*}"/*) ;;
        /usr/local/cuda*/include* | /usr/include/*-linux-gnu) word=$flag$tools/include ;;
        /usr/include* | /usr/local/include*) word=$flag$tools/include${word#*/include} ;;
        /usr/lib* | /usr/local/lib* | /usr/local/cuda*/lib* | /lib | /lib64 | /lib/*) word=$flag$tools/lib ;;
        esac
        ;;
    esac
    previous=$word
    set -- "$@" "$word"
done
exec "$tools/bin/${0##*/}" "$@"
