// Ethogram is three MCP servers for people who build AI agents. See the README.
package main

import (
	"os"

	"github.com/ethogram/ethogram/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }
