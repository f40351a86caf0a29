#!/bin/bash
# conda.sh FOLDER: install conda into FOLDER/base, and list its packages in FOLDER/packages.txt.
set -e
# shellcheck disable=SC1091
. /etc/rehearsal.env

# The conda project's own library for this comes from pip's index, so the machine needs no conda to begin with.
pip install --quiet --only-binary :all: --target /tmp/rattler 'py-rattler>=0.30,<0.31'
PYTHONPATH=/tmp/rattler python3 - "$1" <<'END'
import asyncio, os, pathlib, sys
import rattler

async def install(folder):
    records = await rattler.solve(["conda-forge"], ["conda", "pip"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder / "base", show_progress=False)
    by_name = {record.name.normalized: record for record in records}
    in_order = [by_name[each.name.normalized] for each in rattler.PackageRecord.sort_topologically(records)]
    lines = [f"{record.url}#{record.md5.hex()}\n" for record in in_order]
    (folder / "packages.txt").write_text("".join(["@EXPLICIT\n", *lines]))
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down

asyncio.run(install(pathlib.Path(sys.argv[1])))
END

# The folder will be read-only, so Python could never keep what it compiles.
"$1/base/bin/python" -m compileall -qq -j 0 "$1"/base/lib/python3.??/ || true
"$1/base/bin/conda" --version
