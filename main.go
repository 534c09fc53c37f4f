// Assay measures local LLM inference.
package main

import "assay/app"

func main() { app.Main() }
