// Command rouse is the watcher and the command line.
package main

import (
	"os"

	"rouse/watcher/internal/cli"
)

func main() {
	os.Exit(cli.Run(os.Args, os.Stdin, os.Stdout, os.Stderr))
}
