name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  release:
    needs: ci
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - name: Check that the tag names the version in the source
        run: test "$GITHUB_REF_NAME" = "v$(make -s version)"
      - run: make dist
      - run: gh release create "$GITHUB_REF_NAME" .build/dist/* --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
