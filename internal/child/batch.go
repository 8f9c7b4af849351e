package child

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/textfile"
)

// shellSyntax lists the characters that cmd.exe treats as syntax. No quoting protects all of them, since a batch file
// may pass its arguments to the shell a second time.
const shellSyntax = "\"%^&|<>!\r\n"

// maxShim is the most bytes read from a batch file. npm's shims are much smaller.
const maxShim = 4 << 10

// npmShim matches a whole shim: the batch file that npm writes to start a package's program. Each run of white space
// must first be reduced to one space. Group 1 is a Node script, and group 2 is an .exe.
var npmShim = lazy.Regexp(`^` +
	regexp.QuoteMeta(`@ECHO off GOTO start :find_dp0 SET dp0=%~dp0 EXIT /b :start SETLOCAL CALL :find_dp0 `) + `(?:` +
	regexp.QuoteMeta(`IF EXIST "%dp0%\node.exe" ( SET "_prog=%dp0%\node.exe" ) ELSE ( SET "_prog=node" `) + `(?:SET PATHEXT=\S+ )?` +
	regexp.QuoteMeta(`) endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & `) + `(?:set PATHEXT=\S+ & )?` +
	`"%_prog%" "%dp0%\\([^"%]+)"|"%dp0%\\([^"%]+\.exe)") %\*$`)

// avoidShell keeps cmd's arguments away from cmd.exe, which Windows uses to run a batch file. It replaces an npm shim
// with the program that the shim starts. For any other batch file, it returns an error if an argument holds
// [shellSyntax]. cmd.Path must include the file's extension.
func avoidShell(cmd *exec.Cmd) error {
	program := cmd.Path
	if ext := strings.ToLower(filepath.Ext(program)); ext != ".bat" && ext != ".cmd" {
		return nil
	}
	if direct := behindShim(program); direct != nil {
		cmd.Path, cmd.Args = direct[0], slices.Concat(direct, cmd.Args[1:])
		return nil
	}
	cmd.Args[0] = filepath.FromSlash(cmd.Args[0]) // cmd.exe takes a slash for a flag
	for i, arg := range cmd.Args {
		if at := strings.IndexAny(arg, shellSyntax); at >= 0 {
			return fmt.Errorf("%s is a batch file, so cmd.exe would act on the %q in word %d of the command; "+
				"start the program that it starts, or pass that text on stdin", program, arg[at], i+1)
		}
	}
	return nil
}

// behindShim returns the command line that one of npm's shims runs, or nil for any other file.
func behindShim(shim string) []string {
	data, err := textfile.ReadFile(shim, maxShim)
	match := npmShim().FindStringSubmatch(strings.Join(strings.Fields(string(data)), " "))
	if err != nil || match == nil {
		return nil
	}
	dir, script, program := filepath.Dir(shim), match[1], match[2]
	target := filepath.Join(dir, strings.ReplaceAll(script+program, `\`, "/"))
	if script == "" {
		return []string{target}
	}
	for _, name := range []string{filepath.Join(dir, "node.exe"), "node.exe"} {
		if node, err := exec.LookPath(name); err == nil && filepath.Ext(node) == ".exe" {
			return []string{node, target}
		}
	}
	return nil
}
