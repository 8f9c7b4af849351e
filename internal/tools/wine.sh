#!/bin/sh
# Runs the demo and the tests on the Windows build, under Wine. Arguments replace the demo and
# ./... with other arguments for `go test`. Tests that need Node or Chrome find neither, and skip.
set -eu
for program in wine x86_64-w64-mingw32-gcc; do
	command -v $program >/dev/null || {
		echo "$program is missing. On Debian: apt-get install wine wine64 gcc-mingw-w64-x86-64-win32" >&2
		exit 1
	}
done
build=$PWD/.build/wine
export WINEPREFIX="$build/prefix" WINEDEBUG=-all WINEDLLOVERRIDES='mscoree=;mshtml=' LC_ALL=C.UTF-8
export GOOS=windows GOARCH=amd64 CGO_ENABLED=0
unset CI DISPLAY TMPDIR ETHOGRAM_NODE ETHOGRAM_CHROME
mkdir -p "$WINEPREFIX"
wine --version

# Wine's services inherit the output of the program that starts them, and `go test` would wait for them.
wineserver --kill 2>/dev/null || :
wineserver --wait
wineserver --persistent
trap 'wineserver --kill' EXIT
wine wineboot --init >"$build/boot.log" 2>&1 </dev/null

# No Go program starts without this library, which Wine 8 lacks.
random=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
[ -e "$random" ] || x86_64-w64-mingw32-gcc -shared -o "$random" -x c - -ladvapi32 <<'C'
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return SystemFunction036(data, size); }
C

go build -trimpath -ldflags='-s -w' -o "$build/ethogram.exe" ./cmd/ethogram
if [ $# = 0 ]; then
	rm -rf "$WINEPREFIX/drive_c/demo"
	wine "$build/ethogram.exe" demo 'C:\demo' </dev/null | cat
	wine "$build/ethogram.exe" doctor --project 'C:\demo' --notebook-dir 'C:\demo\notebook' </dev/null
	set -- ./...
fi
ETHOGRAM_TEST_BINARY=$(winepath --windows "$build/ethogram.exe") \
	go test -trimpath -vet=off -ldflags='-s -w' -count=1 -timeout 10m -exec wine "$@"
