package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"rouse/watcher/internal/cli"
)

// excuse says why a command or a route has no probe.
type excuse struct{ name, reason string }

// checkCoverage names each command in the help, and each route in the API's
// description, that has neither a probe nor an excuse.
func checkCoverage(openAPI string, probes []probe, excused []excuse) error {
	routes, err := routesIn(openAPI)
	if err != nil {
		return err
	}
	commands, mux := commandsInHelp(), http.NewServeMux()
	if len(commands) == 0 || len(routes) == 0 {
		return fmt.Errorf("found %d commands in the help and %d routes in %s", len(commands), len(routes), openAPI)
	}
	for _, route := range routes {
		mux.Handle(route, http.NotFoundHandler())
	}
	missing := slices.Concat(commands, routes)
	cover := func(name string) {
		if words := strings.Fields(name); len(words) > 1 && strings.HasPrefix(words[1], "/") {
			_, name = mux.Handler(httptest.NewRequest(words[0], strings.TrimSuffix(words[1], ","), nil))
		}
		missing = slices.DeleteFunc(missing, func(subject string) bool { return name == subject || strings.HasPrefix(name, subject+" ") })
	}
	for _, p := range probes {
		cover(p.name)
	}
	for _, e := range excused {
		cover(e.name)
	}
	for _, subject := range missing {
		err = errors.Join(err, fmt.Errorf("the survey neither times nor excuses %s: add it to probes.go", subject))
	}
	return err
}

// commandsInHelp leaves out those that only group others.
func commandsInHelp() (commands []string) {
	var manual strings.Builder
	cli.Run([]string{"rouse", "manual"}, nil, &manual, io.Discard)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (rouse .+)$`).FindAllStringSubmatch(manual.String(), -1) {
		commands = slices.DeleteFunc(commands, func(group string) bool { return strings.HasPrefix(heading[1], group+" ") })
		commands = append(commands, heading[1])
	}
	return commands
}

func routesIn(openAPI string) (routes []string, err error) {
	text, err := os.ReadFile(openAPI)
	if err != nil {
		return nil, err
	}
	var document struct {
		Paths map[string]map[string]yaml.Node
	}
	err = yaml.Unmarshal(text, &document)
	for _, path := range slices.Sorted(maps.Keys(document.Paths)) {
		for _, method := range []string{"get", "put", "post", "patch", "delete"} {
			if _, found := document.Paths[path][method]; found {
				routes = append(routes, strings.ToUpper(method)+" "+path)
			}
		}
	}
	return routes, err
}
