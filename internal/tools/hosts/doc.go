// Package hosts records and replays real Claude Code, Codex and Gemini CLI behind the model tap,
// against a scripted model. `make hosts` runs it, on Linux, with no network but loopback.
package hosts
