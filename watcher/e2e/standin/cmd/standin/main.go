// Command standin is an offline imitation of Claude Code.
package main

import (
	"os"

	"rouse/watcher/e2e/standin"
)

func main() {
	os.Exit(standin.Main(os.Args[1:]))
}
