#!/bin/sh
# Puts this folder's Tomolens in your menu and on your path. The folder must then stay where it is.
# `install.sh --remove` takes it out again. Neither touches your saved work.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
link=$HOME/.local/bin/tomolens
entry=$data/applications/tomolens.desktop
icon=$data/icons/hicolor/scalable/apps/tomolens.svg

if [ "${1:-}" = --remove ]; then
  rm -f "$link" "$entry" "$icon"
  exit
fi
mkdir -p "$(dirname "$link")" "$(dirname "$entry")" "$(dirname "$icon")"
ln -sf "$here/tomolens" "$link"
cp "$here/tomolens.svg" "$icon"
{ grep -v '^Exec=' "$here/tomolens.desktop"; printf 'Exec="%s" %%F\n' "$link"; } > "$entry"
echo "Tomolens is in your menu, and at $link."
