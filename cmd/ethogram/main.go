// Ethogram is three MCP servers for people who build AI agents. See the README.
package main

import (
	"os"

	"github.com/ethogram/ethogram/internal/cli"
	"github.com/ethogram/ethogram/internal/heap"
)

func main() {
	heap.Start()
	os.Exit(cli.Main(os.Args))
}
