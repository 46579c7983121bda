// Command model serves the default script for use by hand. It prints its URL,
// then each request as a line of JSON.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"

	"rouse/watcher/e2e/model"
)

func main() {
	port := flag.Int("port", 0, "loopback port; 0 picks a free one")
	flag.Parse()
	server, err := model.Start(*port)
	if err != nil {
		log.Fatal(err)
	}
	requests := make(chan model.Request)
	server.Use(func(request model.Request) model.Reply {
		requests <- request
		return model.Default(request)
	})
	fmt.Println(server.URL())
	for request := range requests {
		if err := json.NewEncoder(os.Stdout).Encode(request); err != nil {
			log.Fatal(err)
		}
	}
}
