// Command openapi prints the API's OpenAPI document.
package main

import (
	"fmt"
	"log"

	"github.com/worldtree/worldtree/internal/manager/api"
)

func main() {
	document, err := api.OpenAPI()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", document)
}
