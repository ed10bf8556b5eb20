#!/usr/bin/env bash
# Tries the Linux bundle with no Python on the path and no network: compressed DICOM in a real X window,
# all three analyses, a report and a batch. It needs Xvfb and unshare, and leaves its screenshots in dist/check.
set -euo pipefail
cd "$(dirname "$0")/.."
out=$PWD/dist/check
rm -rf "$out" && mkdir -p "$out/studies"
cp -al dist/Tomolens "$out/moved here"
trap 'rm -rf "$out/moved here"' EXIT
python3 packaging/start.py --test --version
.venv/bin/python -m tests.compressed_studies "$out/studies"
cd "$out"

cat > bare <<BARE
#!/bin/sh
exec env -i PATH=/nowhere HOME="$out/home" DISPLAY="\$DISPLAY" XAUTHORITY="\$XAUTHORITY" "$out/moved here/tomolens" "\$@"
BARE
chmod +x bare
unshare --net --map-root-user xvfb-run -a -s '-screen 0 1440x900x24' bash -euc '
  ./bare doctor
  for task in hemorrhage nodule tumor; do
    ./bare "studies/$task" --analyze "$task" --screenshot "$task.png"
    ./bare analyze "$task" "studies/$task" --out "$task" --method paper --report pdf,dicom
  done
  ./bare batch auto studies --out batch
'
test "$(grep -c ,flagged, batch/summary.csv)" = 3
echo "The bundle works. Look at the screenshots in dist/check."
