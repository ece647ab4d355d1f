// Doorstep is a self-hosted webhook delivery server.
package main

import (
	"os"

	"doorstep/app"
)

func main() { os.Exit(app.Main()) }
