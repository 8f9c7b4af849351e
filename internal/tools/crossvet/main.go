// Crossvet type-checks and vets the module, tests included, for other operating systems:
//
//	go run ./internal/tools/crossvet darwin windows
//
// It runs go vet's analyzers. Unlike go vet it compiles nothing, and reads only the
// declarations of dependencies, which is several times faster when the caches are cold.
package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/analysis/suite/vet"
	"golang.org/x/tools/go/packages"
)

func main() {
	for _, system := range os.Args[1:] {
		if err := check(".", system); err != nil {
			fmt.Fprintf(os.Stderr, "GOOS=%s:\n%v\n", system, err)
			os.Exit(1)
		}
	}
}

// check returns what is wrong with the module in dir on one system.
func check(dir, system string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	roots, err := packages.Load(&packages.Config{
		Mode:  packages.LoadAllSyntax | packages.NeedModule,
		Dir:   dir,
		Env:   append(os.Environ(), "GOOS="+system, "CGO_ENABLED=0"),
		Tests: true,
		ParseFile: func(files *token.FileSet, name string, source []byte) (*ast.File, error) {
			if strings.HasPrefix(name, dir+string(filepath.Separator)) {
				return parser.ParseFile(files, name, source, parser.ParseComments)
			}
			return declarations(files, name, source)
		},
	}, "./...")
	if err != nil {
		return err
	}
	var problems []error
	for pkg := range packages.Postorder(roots) {
		// Without their bodies, dependencies have unused imports.
		if pkg.Module != nil && pkg.Module.Main && !strings.HasSuffix(pkg.ID, ".test") {
			for _, problem := range pkg.Errors {
				problems = append(problems, problem)
			}
		}
		pkg.IllTyped = false
	}
	if len(problems) > 0 {
		return errors.Join(problems...)
	}
	graph, err := checker.Analyze(vet.Suite, roots, nil)
	if err != nil {
		return err
	}
	for _, action := range graph.Roots {
		problems = append(problems, action.Err)
		for _, found := range action.Diagnostics {
			problems = append(problems, fmt.Errorf("%s: %s", action.Package.Fset.Position(found.Pos), found.Message))
		}
	}
	return errors.Join(problems...)
}

// declarations parses a file and drops the bodies of its functions.
func declarations(files *token.FileSet, name string, source []byte) (*ast.File, error) {
	file, err := parser.ParseFile(files, name, source, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	for _, declaration := range file.Decls {
		if function, ok := declaration.(*ast.FuncDecl); ok {
			function.Body = nil
		}
	}
	return file, nil
}
