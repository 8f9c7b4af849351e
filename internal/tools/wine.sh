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

# os.RemoveAll tries a call that Wine 8 lacks, and does not understand Wine's refusal. An overlay
# adds a file to each program that turns on the fallback which Go has for older file systems.
go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.Name}} {{.Dir}}/wine_test.go{{end}}' ./... >"$build/packages"
echo "main $PWD/cmd/ethogram/wine.go" >>"$build/packages"
while read -r name file; do
	cat >"$build/$name.go.txt" <<GO
package $name

import _ "unsafe"

//go:linkname deleteatFallback internal/syscall/windows.TestDeleteatFallback
var deleteatFallback bool

func init() { deleteatFallback = true }
GO
	printf '"%s": "%s"\n' "$file" "$build/$name.go.txt"
done <"$build/packages" | printf '{"Replace": {%s}}' "$(paste -s -d , -)" >"$build/overlay.json"
for_wine() {
	verb=$1
	shift
	go "$verb" -trimpath -overlay "$build/overlay.json" -ldflags='-s -w -checklinkname=0' "$@"
}

for_wine build -o "$build/ethogram.exe" ./cmd/ethogram
if [ $# = 0 ]; then
	rm -rf "$WINEPREFIX/drive_c/demo"
	wine "$build/ethogram.exe" demo 'C:\demo' </dev/null
	wine "$build/ethogram.exe" doctor --project 'C:\demo' --notebook-dir 'C:\demo\notebook' </dev/null
	set -- ./...
fi
ETHOGRAM_TEST_BINARY=$(winepath --windows "$build/ethogram.exe")
export ETHOGRAM_TEST_BINARY
for_wine test -vet=off -count=1 -timeout 20m -exec wine "$@"
