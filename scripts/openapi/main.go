// Command openapi prints the OpenAPI document, as doorstep openapi does. That one imports the Go SDK, and so
// may not build until the SDK has been generated from this.
package main

import (
	"log"
	"os"

	"doorstep/handlers"
)

func main() {
	if err := handlers.WriteDocument(os.Stdout); err != nil {
		log.Fatal(err)
	}
}
