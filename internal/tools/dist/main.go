// Dist builds the release files: for each platform an archive and one MCP bundle per
// family, and their checksums. `make dist` runs it from the repository's root.
//
//	go run ./internal/tools/dist OUT [OS/ARCH...]
package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/version"
)

const program = "./cmd/ethogram"

var platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: dist OUT [OS/ARCH...]")
	}
	if len(os.Args) > 2 {
		platforms = os.Args[2:]
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(out string) error {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums strings.Builder
	for _, platform := range platforms {
		goos, arch, _ := strings.Cut(platform, "/")
		packages, err := release(goos, arch)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		for _, name := range slices.Sorted(maps.Keys(packages)) {
			if err := os.WriteFile(filepath.Join(out, name), packages[name], 0o644); err != nil {
				return err
			}
			fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(packages[name]), name)
			fmt.Println(filepath.Join(out, name))
		}
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), []byte(sums.String()), 0o644)
}

// release returns one platform's files, by name.
func release(goos, arch string) (map[string][]byte, error) {
	binary, err := compile(goos, arch)
	if err != nil {
		return nil, err
	}
	texts, err := readTexts("LICENSE", "README.md", "docs", "schemas")
	if err != nil {
		return nil, err
	}
	notices, err := thirdPartyNotices(goos, arch)
	if err != nil {
		return nil, err
	}
	suffix := fmt.Sprintf("_%s_%s_%s", version.Number, goos, arch)
	folder := "ethogram" + suffix
	name, pack := folder+".tar.gz", tarGz
	if goos == "windows" {
		name, pack = folder+".zip", zipped
	}
	packages := map[string][]byte{}
	if packages[name], err = pack(folder+"/", append(texts, notices, binary)); err != nil {
		return nil, err
	}
	for _, b := range bundles {
		manifest, err := b.manifest(goos, binary.name)
		if err != nil {
			return nil, err
		}
		if packages["ethogram-"+b.family+suffix+".mcpb"], err = zipped("", []file{manifest, texts[0], notices, binary}); err != nil {
			return nil, err
		}
	}
	return packages, nil
}

func compile(goos, arch string) (file, error) {
	dir, err := os.MkdirTemp("", "dist")
	if err != nil {
		return file{}, err
	}
	defer os.RemoveAll(dir)
	binary := file{name: "ethogram", mode: 0o755}
	if goos == "windows" {
		binary.name += ".exe"
	}
	if _, err := goTool(goos, arch, "build", "-trimpath", "-ldflags=-s -w", "-o", filepath.Join(dir, binary.name), program); err != nil {
		return file{}, err
	}
	binary.data, err = os.ReadFile(filepath.Join(dir, binary.name))
	return binary, err
}

func goTool(goos, arch string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+arch), os.Stderr
	out, err := cmd.Output()
	return string(out), err
}

func readTexts(roots ...string) ([]file, error) {
	var files []file
	for _, root := range roots {
		err := filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
			if err != nil || d.IsDir() || strings.HasSuffix(path, ".go") {
				return err
			}
			data, err := os.ReadFile(path)
			files = append(files, file{filepath.ToSlash(path), 0o644, data})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}
