#!/bin/bash
# apptainer.sh FOLDER: install Apptainer into FOLDER/base, and build the image FOLDER/base.sif. No image is pulled.
set -e
# shellcheck disable=SC1091
. /etc/rehearsal.env

# The conda project's own library for this comes from pip's index, so the machine needs no conda to begin with.
pip install --quiet --only-binary :all: --target /tmp/rattler 'py-rattler>=0.30,<0.31'
PYTHONPATH=/tmp/rattler python3 - "$1/base" <<'END'
import asyncio, os, sys
import rattler

async def install(folder):
    records = await rattler.solve(["conda-forge"], ["apptainer>=1.3"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=False)
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down

asyncio.run(install(sys.argv[1]))
END

# Apptainer finds its helpers here, so the other programs of their packages need not be on PATH.
echo "binary path = $1/base/bin:\$PATH:/usr/bin:/usr/sbin" >>"$1/base/etc/apptainer/apptainer.conf"

image=/tmp/image
mkdir -p "$image"/{usr/{bin,lib,lib64},etc,home,mnt,opt,root,srv,tmp,var/tmp}
for name in bin lib lib64; do ln -s "usr/$name" "$image/$name"; done
python=$(readlink -f /usr/bin/python3)
mapfile -t programs < <(
  echo "$python"
  for name in bash sh awk grep sed find xargs tar gzip hostname which basename cat chmod cksum cp cut date df dirname du \
    echo env false getopt head id ln ls mkdir mktemp mv nproc printenv printf pwd readlink realpath rm rmdir seq sleep sort \
    stat tail tee test timeout touch tr true uname uniq wc whoami; do
    [[ ! -e /usr/bin/$name ]] || echo "/usr/bin/$name"
  done
)
cp -L "${programs[@]}" "$image/usr/bin"
ln -s "${python##*/}" "$image/usr/bin/python3"
ln -s "${python##*/}" "$image/usr/bin/python"
cp -R "/usr/lib/${python##*/}" "$image/usr/lib"
rm -rf "$image/usr/lib/${python##*/}"/{test,config-*,sitecustomize.py}
ldd "${programs[@]}" "/usr/lib/${python##*/}"/lib-dynload/*.so | grep -oP '\s\K/\S+(?= \()' | sort -u |
  while read -r library; do install -D "$library" "$image$library"; done
echo 'root:x:0:0::/root:/bin/bash' >"$image/etc/passwd"
echo 'root:x:0:' >"$image/etc/group"
printf '%s\n' 'NAME="Rehearsal image"' 'ID=rehearsal' >"$image/etc/os-release"

printf '%s\n' 'Bootstrap: localimage' "From: $image" '%runscript' '  [ $# -gt 0 ] || set -- bash' '  exec "$@"' >/tmp/base.def
"$1/base/bin/apptainer" build --ignore-subuid --ignore-fakeroot-command "$1/base.sif" /tmp/base.def
