package check

import (
	"regexp"
	"slices"
	"strings"

	"rouse/daemon/api"
	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/rig"
)

var (
	headingLine = regexp.MustCompile(`(?m)^job \S+$`)
	resultBlock = regexp.MustCompile(`(?s)<child-output id="([^"]+)">\n(.*?)\n</child-output>`)
)

// sighting is a job's prompt or result in a conversation.
type sighting struct {
	agent api.AgentName
	// key is the prompt's heading, or the result's id.
	key, text string
	result    bool
}

// seen indexes what the agents got and did.
type seen struct {
	sightings map[string][]sighting
	answers   map[string]int
	// marks has the places of each in Evidence.Marks.
	marks map[string][]int
	// notes is all that an agent was told of its cut calls.
	notes map[api.AgentName]string
}

func sightings(agent api.AgentName, prompts []Prompt) (found []sighting) {
	for _, prompt := range prompts {
		for _, heading := range headingLine.FindAllString(prompt.Text, -1) {
			found = append(found, sighting{agent, heading, prompt.Text, false})
		}
		for _, block := range resultBlock.FindAllStringSubmatch(prompt.Text, -1) {
			found = append(found, sighting{agent, block[1], block[2], true})
		}
	}
	return found
}

// read indexes the conversations, and finds what is wrong within any one of them.
func (j *judge) read() {
	j.seen = seen{map[string][]sighting{}, map[string]int{}, map[string][]int{}, map[api.AgentName]string{}}
	for i, mark := range j.Marks {
		j.seen.marks[mark] = append(j.seen.marks[mark], i)
	}
	jobs := map[string]Job{}
	for _, job := range j.Jobs {
		jobs[job.Heading()], jobs[job.ID] = job, job
	}
	for _, c := range j.Conversations {
		found := sightings(c.Agent, c.Prompts)
		for _, s := range found {
			j.seen.sightings[s.key] = append(j.seen.sightings[s.key], s)
		}
		for _, answer := range c.Answers {
			j.seen.answers[answer]++
		}
		j.order(found, jobs)
		j.frames(c)
		if c.Real {
			j.resumed(c.Agent, found, sightings(c.Agent, c.Shown))
		}
	}
}

func (j *judge) order(found []sighting, jobs map[string]Job) {
	// Messages have one order, and results another.
	latest := map[bool]Job{}
	for _, s := range found {
		job, known := jobs[s.key]
		switch before := latest[s.result]; {
		case !known:
			j.breach(Doubled, "%s got %s, which nobody asked for", s.agent, s.key)
		case job.Kind != Message && !s.result:
		case job.Rank < before.Rank && len(j.seen.sightings[s.key]) == 1:
			j.breach(Disordered, "%s got %s after %s", s.agent, job, before)
		case job.Rank >= before.Rank:
			latest[s.result] = job
		}
	}
}

// frames wants each of rouse's pastes once, in a turn of its own.
func (j *judge) frames(c Conversation) {
	pasted := map[string]bool{}
	for _, prompt := range c.Prompts {
		frame := strings.Join(rig.Frames([]string{prompt.Text}), "")
		if strings.Contains(frame, "+") {
			j.breach(Disordered, "%s got %s as one prompt at %s", c.Agent, frame, clock(prompt.At))
		} else if pasted[frame] && frame != "" {
			j.breach(Doubled, "%s got the paste %s again at %s", c.Agent, frame, clock(prompt.At))
		}
		pasted[frame] = true
		if strings.Contains(prompt.Text, model.Continuation) {
			j.report.Continuations++
		}
		for line := range strings.Lines(prompt.Text) {
			if strings.HasPrefix(line, "This Bash call") {
				j.seen.notes[c.Agent] += line
			}
		}
	}
}

// resumed wants the model to be shown just what the transcript holds.
func (j *judge) resumed(agent api.AgentName, written, shown []sighting) {
	if !slices.EqualFunc(written, shown, func(a, b sighting) bool { return a.key == b.key }) {
		j.breach(Lost, "the transcript of %s holds %d messages and results, and the %d that the model was shown differ", agent, len(written), len(shown))
	}
}
