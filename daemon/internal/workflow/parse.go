package workflow

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"rouse/daemon/api"
	"rouse/daemon/config"
)

const (
	defaultConcurrency = 4
	maxConcurrency     = 64
)

var (
	stepName     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// meantAsText matches the "#12" of "Fix issue #12", and no "# comment".
	meantAsText = regexp.MustCompile(`^#[^#\s]`)
	fileKeys    = []string{"name", "concurrency", "steps"}
	stepKeys    = []string{"run", "prompt", "needs", "env", "dir", "timeout", "idempotent", "worktree"}
	// foreign are the words that other tools have for these keys.
	foreign = map[string]string{
		"jobs": "steps", "tasks": "steps", "parallel": "concurrency", "shell": "run", "command": "run", "cmd": "run", "script": "run",
		"agent": "prompt", "depends_on": "needs", "depends": "needs", "after": "needs", "cwd": "dir", "working-directory": "dir",
	}
)

type parser struct {
	config.Document
	plan  Plan
	names names
	// bodies are the steps as they were written.
	bodies []config.Entry
	// read counts the text that was read, which aliases could otherwise multiply.
	read int
}

// Parse reads a workflow file, and refuses one that could not run to its end.
func Parse(file api.WorkflowFile) (Plan, error) {
	document, err := config.ReadYAML(file.Path, file.Content)
	base := filepath.Base(file.Path)
	p := parser{Document: document, names: names{}, plan: Plan{Name: strings.TrimSuffix(base, filepath.Ext(base)), Concurrency: defaultConcurrency}}
	if err == nil {
		err = p.file()
	}
	if err != nil {
		return Plan{}, api.Errorf(api.Invalid, "%v", err)
	}
	return p.plan, nil
}

func (p *parser) file() error {
	if err := p.Entries(p.Root, "", "steps", p.setting); err != nil {
		return err
	}
	if len(p.bodies) == 0 {
		return p.Errorf(1, "the workflow has no steps. The least that it takes is:\n    steps:\n      hello:\n        run: echo hello")
	}
	for i, body := range p.bodies {
		if err := p.step(&p.plan.Steps[i], body); err != nil {
			return err
		}
	}
	cycle := p.plan.cycle()
	if cycle == nil {
		return nil
	}
	var chain []string
	for _, i := range cycle {
		chain = append(chain, string(p.plan.Steps[i].Name))
	}
	return p.Errorf(p.bodies[cycle[0]].Line, "these steps form a cycle, so none could start: %.500s", strings.Join(chain, " needs "))
}

func (p *parser) text(e config.Entry) (string, error) {
	text, err := p.Scalar(e.Spelled, e.Line, e.Value)
	switch p.read += 1 + len(text); {
	case p.read > api.MaxWorkflowBytes:
		return "", p.Errorf(e.Line, "with its aliases written out, the workflow is over the limit of %d MiB", api.MaxWorkflowBytes>>20)
	case strings.ContainsRune(text, utf8.RuneError), strings.ContainsRune(text, 0):
		return "", p.Errorf(e.Line, "%s is not valid text: save the file as UTF-8", e.Spelled)
	case (e.Key == "run" || e.Key == "prompt") && e.Value.Style == 0 && meantAsText.MatchString(e.Value.LineComment):
		return "", p.Errorf(e.Line, "YAML would drop %.40q from %s as a comment: put the value in quotes, or a space after the #", e.Value.LineComment, e.Spelled)
	}
	return text, err
}

func (p *parser) unknownKey(e config.Entry, valid []string) error {
	if word := foreign[e.Key]; slices.Contains(valid, word) {
		valid = []string{word}
	}
	return p.Errorf(e.Line, "unknown key %.80q: the nearest valid key is %s", e.Spelled, nearest(e.Key, valid))
}

func nearest(typed string, valid []string) string {
	typed = typed[:min(len(typed), 64)]
	return slices.MinFunc(valid, func(a, b string) int {
		return cmp.Or(levenshtein.ComputeDistance(typed, a)-levenshtein.ComputeDistance(typed, b), cmp.Compare(a, b))
	})
}

func (p *parser) setting(e config.Entry) error {
	if !slices.Contains(fileKeys, e.Key) {
		return p.unknownKey(e, fileKeys)
	}
	if e.Key == "steps" {
		return p.declareAll(e.Value)
	}
	text, err := p.text(e)
	switch {
	case text == "":
	case e.Key == "name":
		p.plan.Name = fmt.Sprintf("%.100s", strings.Join(strings.Fields(text), " "))
	default:
		if p.plan.Concurrency, _ = strconv.Atoi(text); p.plan.Concurrency < 1 || p.plan.Concurrency > maxConcurrency {
			return p.Errorf(e.Line, "bad value %.60q for concurrency: give a whole number from 1 to %d", text, maxConcurrency)
		}
	}
	return err
}

// declareAll learns the steps' names, from a mapping or from a list.
func (p *parser) declareAll(steps *yaml.Node) error {
	if steps.Kind != yaml.SequenceNode {
		return p.Entries(steps, "step ", "the name of a step", p.declare)
	}
	for _, item := range steps.Content {
		step := config.Entry{Line: item.Line, Value: &yaml.Node{Kind: yaml.MappingNode}}
		err := p.Entries(item, "", "name", func(e config.Entry) (err error) {
			if e.Key == "name" {
				step.Spelled, err = p.text(e)
			} else {
				step.Value.Content = append(step.Value.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: e.Spelled, Line: e.Line}, e.Value)
			}
			return err
		})
		if err == nil && step.Spelled == "" {
			err = p.Errorf(item.Line, "a step in a list needs a name: add `name: ...`")
		}
		if step.Key = strings.ToLower(step.Spelled); err == nil {
			err = p.declare(step)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) declare(e config.Entry) error {
	switch first, repeated := p.names[e.Key]; {
	case repeated:
		return p.Errorf(e.Line, "step %s is given twice, first on line %d", e.Key, p.bodies[first].Line)
	case !stepName.MatchString(e.Spelled):
		return p.Errorf(e.Line, "the step name %.80q is not allowed: use 1 to 64 letters, digits, - and _, starting with a letter or digit", e.Spelled)
	case len(p.bodies) == api.MaxSteps:
		return p.Errorf(e.Line, "the workflow is over the limit of %d steps", api.MaxSteps)
	}
	p.names[e.Key] = len(p.bodies)
	p.bodies, p.plan.Steps = append(p.bodies, e), append(p.plan.Steps, Step{Name: api.StepName(e.Spelled)})
	return nil
}

func (p *parser) step(s *Step, body config.Entry) error {
	err := p.Entries(body.Value, "", "run or prompt", func(e config.Entry) error {
		switch {
		case !slices.Contains(stepKeys, e.Key):
			return p.unknownKey(e, stepKeys)
		case e.Key == "needs":
			return p.needs(s, e)
		case e.Key == "env":
			return p.Entries(e.Value, "", "the name of a variable", func(e config.Entry) error { return p.value(s, e, p.variable) })
		}
		return p.value(s, e, p.field)
	})
	slices.Sort(s.Needs)
	s.Needs = slices.Compact(s.Needs)
	var problem string
	switch {
	case err != nil:
		return err
	case (s.Run == "") != s.forAgent():
		problem = "takes either run, for a shell command, or prompt, for an agent"
	case s.forAgent() && (s.Env != nil || s.Dir != ""):
		problem = "cannot have env or dir: a child agent gets those of its parent"
	case !s.forAgent() && s.Worktree:
		problem = "cannot have a worktree: that is for steps with a prompt"
	default:
		return nil
	}
	return p.Errorf(body.Line, "step %s %s", s.Name, problem)
}

// value gives the text of e to set, whose error goes on from "step NAME".
func (p *parser) value(s *Step, e config.Entry, set func(*Step, config.Entry, string) error) error {
	text, err := p.text(e)
	if err != nil {
		return err
	}
	if err := set(s, e, text); err != nil {
		return p.Errorf(e.Line, "step %s %w", s.Name, err)
	}
	return nil
}

func (p *parser) field(s *Step, e config.Entry, text string) (err error) {
	if text == "" {
		return nil
	}
	switch e.Key {
	case "run":
		if s.Run = text; len(text) > api.MaxScriptBytes {
			return fmt.Errorf("has a command of over %d KiB: put it in a file", api.MaxScriptBytes>>10)
		}
		if p.Folded(e.Value) {
			return errors.New("has a command of several lines, which YAML would join into one: write `run: |` to keep them apart")
		}
		return p.names.literal(text)
	case "prompt":
		s.Prompt, err = p.template(s, text)
		return err
	case "dir":
		if s.Dir = text; strings.Contains(text, "{{") || text[0] == '~' || text[0] == '$' {
			err = errors.New("give a plain path, since nothing in it is expanded")
		}
	case "timeout":
		if s.Timeout, err = config.ParseDuration(text); err == nil && s.Timeout == 0 {
			err = errors.New("it must be more than 0; leave it out for no limit")
		}
	case "idempotent":
		s.Idempotent, err = config.ParseBool(text)
	case "worktree":
		s.Worktree, err = config.ParseBool(text)
	}
	if err != nil {
		return fmt.Errorf("has the bad value %.60q for %s: %w", text, e.Key, err)
	}
	return nil
}

func (p *parser) variable(s *Step, e config.Entry, text string) (err error) {
	if !variableName.MatchString(e.Spelled) {
		return fmt.Errorf("sets %.80q, which a shell cannot read: use letters, digits and _", e.Spelled)
	}
	if s.Env == nil {
		s.Env = map[string]Template{}
	}
	s.Env[e.Spelled], err = p.template(s, text)
	return err
}

func (p *parser) template(s *Step, text string) (Template, error) {
	t, err := p.names.template(text)
	for _, piece := range t {
		if piece.Use != "" {
			s.Needs = append(s.Needs, piece.Step)
		}
	}
	return t, err
}

// needs takes a list, or names with commas or spaces between them.
func (p *parser) needs(s *Step, e config.Entry) error {
	items := []*yaml.Node{e.Value}
	if e.Value.Kind == yaml.SequenceNode {
		items = e.Value.Content
	}
	for _, e.Value = range items {
		if err := p.value(s, e, p.need); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) need(s *Step, _ config.Entry, text string) error {
	for name := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		place, known := p.names[name]
		if !known {
			return fmt.Errorf("needs %s", p.names.unknown(name))
		}
		s.Needs = append(s.Needs, place)
	}
	return nil
}
