// Package version holds the release number. The Makefile reads it from here too.
package version

// Number is what every server and command reports.
const Number = "0.2.0"

// ModernProtocol is the MCP version with no handshake: each request names it.
const ModernProtocol = "2026-07-28"

// LegacyProtocols are the MCP versions that begin with `initialize`, newest first.
var LegacyProtocols = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}
