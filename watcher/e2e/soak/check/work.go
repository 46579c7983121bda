package check

import (
	"fmt"
	"strings"

	"rouse/daemon/api"
)

// budget is how many deaths of its agent it takes before rouse may fail a message,
// and how often it resumes a workflow.
const budget = 3

func (job Job) String() string {
	return fmt.Sprintf("%s %s (%s, sent %s, %s)", job.Kind, job.Token, job.ID, clock(job.SentAt), job.Outcome)
}

func (j *judge) work() {
	j.read()
	for _, job := range j.Jobs {
		var missing []string
		if job.EndedAt.IsZero() {
			j.breach(Lost, "%s never ended", job)
		} else if job.Kind == Recurring {
			j.recurring(job)
		}
		if job.Prompt != "" {
			missing = append(missing, j.turn(job)...)
		}
		if job.Kind == Task || job.Kind == Workflow {
			missing = append(missing, j.result(job)...)
		}
		for _, effect := range job.Effects {
			missing = append(missing, j.effect(job, effect)...)
		}
		switch {
		case len(missing) == 0 || job.EndedAt.IsZero():
		case j.excused(job):
			j.report.Excused++
		default:
			j.breach(Lost, "%s lacks %s", job, strings.Join(missing, " and "))
		}
	}
}

// worker returns the agent that got a job's prompt, or should have.
func (j *judge) worker(job Job) api.AgentName {
	switch found := j.seen.sightings[job.Heading()]; {
	case job.Kind == Task:
		return api.ChildName(api.TaskID(job.ID))
	case job.Kind == Workflow && len(found) > 0:
		return found[0].agent
	case job.Kind == Workflow:
		return ""
	}
	return job.Agent
}

// excused reports whether the faults that hit a job let it end short, and rouse owned up to that.
func (j *judge) excused(job Job) bool {
	deaths := j.died(j.worker(job), job)
	interrupted := strings.HasPrefix(job.Outcome, string(api.Interrupted))
	switch {
	case job.Kind == MessageSlot:
		return interrupted && deaths+j.struck(job, APIDown, APIOverload) > 0
	case interrupted:
		return (job.Kind == Workflow || job.Kind == CommandSlot) && j.struck(job, KillDaemon) > 0
	}
	spent := deaths >= budget || job.Kind == Workflow && j.struck(job, KillDaemon) > budget
	return strings.HasPrefix(job.Outcome, string(api.Failed)) && spent
}

// turn wants a job's prompt once and whole, and one answer. It returns what is missing.
func (j *judge) turn(job Job) (missing []string) {
	worker, found, answers := j.worker(job), j.seen.sightings[job.Heading()], j.seen.answers[job.Answer()]
	switch {
	case len(found) == 0:
		return []string{"its prompt"}
	case len(found) > 1:
		j.breach(Doubled, "the prompt of %s arrived %d times", job, len(found))
	case answers > 1:
		j.breach(Doubled, "%s was answered %d times", job, answers)
	case found[0].agent != worker:
		j.breach(Lost, "%s went to %s", job, found[0].agent)
	case !strings.Contains(found[0].text, job.Prompt):
		j.breach(Lost, "%s arrived with its text changed", job)
	}
	switch job.Kind {
	case Message:
		j.report.Messages++
	case MessageSlot:
		j.report.Slots++
	case Workflow:
		j.report.Steps++
	default:
	}
	// An agent announces its answer before it writes it down, and may die in between.
	if job.Reply != job.Answer() || answers == 0 && j.died(worker, job) == 0 {
		return []string{"its answer"}
	}
	return nil
}

// result wants the parent told once, however the work ended.
func (j *judge) result(job Job) (missing []string) {
	found := j.seen.sightings[job.ID]
	switch {
	case len(found) > 1:
		j.breach(Doubled, "the result of %s arrived %d times", job, len(found))
	case len(found) == 0 || found[0].agent != job.Agent:
		j.breach(Lost, "the result of %s never reached %s", job, job.Agent)
		return nil
	}
	j.report.Results++
	if !strings.Contains(found[0].text, job.Answer()) {
		return []string{"the answer in its result"}
	}
	return nil
}

// effect wants a tool call, a step or a slot to have run once, and in its turn.
func (j *judge) effect(job Job, effect Effect) (missing []string) {
	places, most := j.seen.marks[effect.Mark], 1
	tally := &j.report.Calls
	switch job.Kind {
	case Workflow:
		if tally = &j.report.Steps; effect.Idempotent {
			most += j.struck(job, KillDaemon)
		}
	case CommandSlot:
		tally = &j.report.Slots
	default:
	}
	*tally += len(places)
	needed := j.seen.marks[effect.After]
	switch {
	case len(places) > most:
		j.breach(Doubled, "%s of %s ran %d times", effect.Mark, job, len(places))
	case len(places) > 0 && effect.After != "" && (len(needed) == 0 || needed[len(needed)-1] > places[0]):
		j.breach(Disordered, "%s of %s ran before %s", effect.Mark, job, effect.After)
	case len(places) == 0 && !j.toldOfCut(job, effect):
		return []string{"the effect " + effect.Mark}
	}
	return nil
}

// toldOfCut reports whether a call may have died with its agent, and the model was told so.
func (j *judge) toldOfCut(job Job, effect Effect) bool {
	worker := j.worker(job)
	return j.died(worker, job) > 0 && strings.Contains(j.seen.notes[worker], " "+effect.Mark+";")
}
