// Package hosts runs real coding agents against a scripted model: Claude Code, Codex, Gemini CLI
// and opencode as hosts of the three servers, and the first three as agents behind the model tap.
// `make hosts` runs it, on Linux, with no network but loopback.
package hosts
