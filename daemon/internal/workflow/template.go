package workflow

import (
	"fmt"
	"regexp"
	"strings"
)

// Template is text with earlier outputs in it. An output is never read as a
// template in its turn.
type Template []Piece

// Use says how a Piece uses an output.
type Use string

// The uses. A piece with none is the author's own text.
const (
	AsText Use = "output"
	AsFile Use = "file"
)

// Piece is either Text, or the output of the Step at that place.
type Piece struct {
	Text string `json:"text,omitempty"`
	Use  Use    `json:"use,omitempty"`
	Step int    `json:"step,omitempty"`
}

var (
	// braces finds what may be meant as a reference.
	braces    = regexp.MustCompile(`\$?\{\{([^{}]*)\}\}`)
	reference = regexp.MustCompile(`^steps\.([a-z0-9_-]+)\.(output|file)$`)
)

// names gives the place of each step, by its name in lower case.
type names map[string]int

// meant reports whether the text between braces is aimed at rouse, and at which
// step. Other braces, such as those of `docker inspect -f '{{.Id}}'`, are text.
func (n names) meant(inner string) (step string, meant bool) {
	first, rest, dotted := strings.Cut(inner, ".")
	if dotted && (first == "steps" || first == "step" || first == "needs") {
		step, _, _ = strings.Cut(rest, ".")
		return step, true
	}
	_, known := n[first]
	return first, known && (!dotted || strings.HasPrefix(rest, "output"))
}

func inside(braced string) string { return strings.ToLower(strings.Trim(braced, "${} \t\n")) }

func (n names) template(text string) (Template, error) {
	var t Template
	at := 0
	for _, span := range braces.FindAllStringIndex(text, -1) {
		braced := text[span[0]:span[1]]
		step, meant := n.meant(inside(braced))
		if !meant {
			continue
		}
		parts := reference.FindStringSubmatch(inside(braced))
		if parts == nil {
			return nil, fmt.Errorf("has %.80s: write ${{ steps.%.64s.output }}, or .file for the path of a file that holds it", braced, step)
		}
		place, known := n[step]
		if !known {
			return nil, fmt.Errorf("uses the output of %s", n.unknown(step))
		}
		t = append(t, Piece{Text: text[at:span[0]]}, Piece{Use: Use(parts[2]), Step: place})
		at = span[1]
	}
	return append(t, Piece{Text: text[at:]}), nil
}

// literal refuses a command that expects an output to be written into it.
func (n names) literal(command string) error {
	for _, braced := range braces.FindAllString(command, -1) {
		step, meant := n.meant(inside(braced))
		if !meant && braced[0] != '$' {
			continue
		}
		if !meant {
			step = "NAME"
		}
		return fmt.Errorf("has %.80s in its command, where an output would run as code. Pass it as a variable:\n"+
			"    env:\n      VALUE: ${{ steps.%.64s.output }}\n    run: echo \"$VALUE\"", braced, step)
	}
	return nil
}

func (n names) unknown(name string) string {
	valid := make([]string, 0, len(n))
	for step := range n {
		valid = append(valid, step)
	}
	return fmt.Sprintf("%.64q, but there is no such step: the nearest is %s", name, nearest(name, valid))
}

// fill returns the text, with what output gives for each use of one. It fails as
// soon as that is longer than limit.
func (t Template) fill(limit int, output func(Piece) (string, error)) (string, error) {
	var text strings.Builder
	for _, piece := range t {
		if piece.Use != "" {
			var err error
			if piece.Text, err = output(piece); err != nil {
				return "", err
			}
		}
		if text.WriteString(piece.Text); text.Len() > limit {
			return "", fmt.Errorf("it would be over %d KiB: use .file in place of .output", limit>>10)
		}
	}
	return text.String(), nil
}
