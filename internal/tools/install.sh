#!/bin/sh
# install.sh PREFIX/bin/NAME VERSION GO_PACKAGE
# Installs a pinned tool: conda-forge's build where micromamba is at hand, else from source.
set -eu
name=$(basename "$1")
prefix=$PWD/$(dirname "$(dirname "$1")")
if command -v micromamba >/dev/null && micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$name=$2"; then
	exit 0
fi
GOBIN=$prefix/bin go install "$3@v$2"
