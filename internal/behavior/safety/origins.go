package safety

import (
	"errors"
	"io/fs"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/idna"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/redact"
)

// AnyOrigin in an allowlist admits every origin.
const AnyOrigin = "*"

const (
	fileOrigin   = "file://"
	sampleOrigin = "sample:" // the pages embedded in the binary
)

var (
	defaultPorts = map[string]string{"http": "80", "https": "443"}
	// addressParts matches the scheme with the host, and the path.
	addressParts = lazy.Regexp(`^([A-Za-z]+:(?://[^/\\?#]*)?)([^?#]*)`)
)

// Origin returns an address's origin as a browser spells it, or "" if no page may have that address.
func Origin(address *url.URL) string {
	switch address.Scheme {
	case "sample":
		return sampleOrigin
	case "file":
		if address.Host == "" || address.Host == "localhost" {
			return fileOrigin
		}
	case "http", "https":
		host := strings.ToLower(strings.TrimSuffix(address.Host, ":"+defaultPorts[address.Scheme]))
		if ascii, err := idna.ToASCII(host); err == nil && host != "" {
			return address.Scheme + "://" + ascii
		}
	}
	return ""
}

// A Fence says which addresses a page may open and visit.
type Fence struct {
	Root      string   // the folder that file addresses must lie in
	Home      string   // the address first opened; if Allowlist is nil, only its origin is allowed
	Allowlist []string // origins
}

// Check refuses an address outside the fence.
func (f Fence) Check(address string) error {
	origin, path := parseOrigin(address)
	home, _ := parseOrigin(f.Home)
	switch {
	case origin == "":
		return fault.New(Code, "%.200q is not an address that a page may have", redact.URLs(address)).
			WithRemedy("Give a whole address that starts with http://, https://, or file:// for a file inside the project.")
	case origin == fileOrigin && !f.holds(path):
		return fault.New(Code, "%.200s is not a file inside the project, %s", redact.URLs(address), f.Root).
			WithRemedy("Check the path, or serve the page over http.")
	case origin == home && (f.Allowlist == nil || origin == sampleOrigin):
		return nil
	case f.Allowlist == nil:
		return fault.New(Code, "%s is not the origin that the execution opened, %s", origin, home).
			WithRemedy("To visit several origins, the project's owner lists them in allowlistOrigins.")
	case !slices.ContainsFunc(f.Allowlist, func(entry string) bool {
		allowed, _ := parseOrigin(entry)
		return entry == AnyOrigin || allowed == origin
	}):
		return fault.New(Code, "%s is not in allowlistOrigins (%s)", origin, strings.Join(f.Allowlist, ", ")).
			WithRemedy("Use one of those origins, or ask the project's owner to add this one.")
	}
	return nil
}

// parseOrigin returns an address's origin, or "", and the path of a file address.
func parseOrigin(address string) (origin, path string) {
	// Parse only the scheme and host, since browsers accept paths that net/url refuses.
	parts := addressParts().FindStringSubmatch(address)
	if parts == nil {
		return "", ""
	}
	parsed, err := url.Parse(parts[1])
	if err != nil {
		return "", ""
	}
	// Browsers read a backslash as a slash.
	path, _ = url.PathUnescape(strings.ReplaceAll(parts[2], `\`, "/"))
	return Origin(parsed), path
}

// holds reports whether the path of a file address leads into the root.
func (f Fence) holds(urlPath string) bool {
	if trimmed := strings.TrimPrefix(urlPath, "/"); filepath.VolumeName(trimmed) != "" {
		urlPath = trimmed
	}
	_, inside := f.resolve(urlPath)
	return inside
}

// File returns the real path of a file that a page may be given. A relative name starts at the root.
func (f Fence) File(name string) (string, error) {
	path := name
	if !filepath.IsAbs(path) {
		path = filepath.Join(f.Root, path)
	}
	path, inside := f.resolve(path)
	if !inside {
		return "", f.outside(name)
	}
	return path, nil
}

// NewFile is like File, but the file and its folders need not exist yet.
func (f Fence) NewFile(name string) (string, error) {
	path := filepath.Clean(name)
	if !filepath.IsAbs(path) {
		path = filepath.Join(f.Root, path)
	}
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return f.File(path)
	}
	existing := filepath.Dir(path)
	for _, err := os.Lstat(existing); errors.Is(err, fs.ErrNotExist) && existing != filepath.Dir(existing); _, err = os.Lstat(existing) {
		existing = filepath.Dir(existing)
	}
	resolved, err := filepath.EvalSymlinks(existing)
	if path = filepath.Join(resolved, strings.TrimPrefix(path, existing)); err != nil || !f.contains(path) {
		return "", f.outside(name)
	}
	return path, nil
}

func (f Fence) outside(name string) error {
	return fault.New(Code, "%.200q is not a file inside the project, %s; dot-files and dot-folders do not count", name, f.Root).
		WithRemedy("Check the path, or copy the file into the project.")
}

// resolve follows a path's links, and reports whether it ends inside the root.
func (f Fence) resolve(path string) (resolved string, inside bool) {
	resolved, err := filepath.EvalSymlinks(filepath.Clean(filepath.FromSlash(path)))
	return resolved, err == nil && f.contains(resolved)
}

// contains reports whether a path without links is inside the root. Dot-files, and the dot-folders directly under the
// root, count as outside, because they often hold secrets.
func (f Fence) contains(path string) bool {
	root, err := filepath.EvalSymlinks(f.Root)
	if err != nil {
		return false
	}
	rest, err := filepath.Rel(root, path)
	return err == nil && filepath.IsLocal(rest) && !strings.HasPrefix(rest, ".") && !strings.HasPrefix(filepath.Base(rest), ".")
}

// IsLocal reports whether an address is a sample, a file, or on this machine's loopback interface.
func IsLocal(address string) bool {
	origin, _ := parseOrigin(address)
	parsed, err := url.Parse(origin)
	if err != nil {
		return false
	}
	host := parsed.Hostname()
	ip, err := netip.ParseAddr(host)
	return origin == sampleOrigin || origin == fileOrigin || host == "localhost" || strings.HasSuffix(host, ".localhost") ||
		err == nil && ip.IsLoopback()
}
