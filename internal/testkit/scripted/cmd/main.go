// Command cmd runs the scripted server, for tests and benchmarks.
package main

import (
	"log"
	"os"

	"assay/internal/testkit/scripted"
)

func main() { log.Fatal(scripted.Main(os.Args[1:])) }
