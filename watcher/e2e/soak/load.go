package soak

import (
	"cmp"
	"hash/crc32"
	"math/rand/v2"
	"strings"
	"time"

	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/soak/check"
)

const (
	// retryPause is the time between two tries at a daemon that refuses.
	retryPause = 250 * time.Millisecond
	// parentEvery is how many agents there are to each that gets children and schedules, and to each that delegates by itself.
	parentEvery = 8
)

// lane is one user who gives one agent a burst of work, waits for it, and rests.
// So the load yields to a slow machine, and what is sent depends on the seed alone.
type lane struct {
	*Run
	agent      *rig.Agent
	name       string
	random     *rand.Rand
	jobs, rank int
}

// order is a job, and the command that asks for it.
type order struct {
	check.Job
	args  []string
	input string
	// sequel is submitted once this has ended.
	sequel *order
}

func (r *Run) newLane(agent *rig.Agent, purpose string) *lane {
	name := string(agent.Name) + "-" + purpose
	return &lane{Run: r, agent: agent, name: name, random: rand.New(rand.NewPCG(r.Seed, uint64(crc32.ChecksumIEEE([]byte(name)))))}
}

func (r *Run) load() {
	for i, agent := range r.Agents {
		talk := r.newLane(agent, "talk")
		kinds := []func() order{talk.message}
		if i%parentEvery == 1 {
			kinds = append(kinds, talk.delegatingMessage)
		}
		r.lanes.Go(func() { talk.repeat(r.Pause, kinds...) })
		if i%parentEvery == 0 {
			work := r.newLane(agent, "work")
			r.lanes.Go(func() { work.repeat(r.Pause, work.task, work.workflow, work.messageSlot, work.task, work.commandSlot) })
		}
	}
	clock := r.newLane(r.Agents[0], "clock")
	// The runs of the second outlast a slot.
	r.lanes.Go(func() { clock.carry(clock.recurring(check.Period/4), clock.recurring(check.Period*3/2)) })
	r.lanes.Go(r.pulse)
}

// repeat makes each kind of order in turn. The first burst has them all, so that no run lacks one.
func (l *lane) repeat(pause time.Duration, kinds ...func() order) {
	rest(l.loaded, around(l.random, pause/2))
	for size := len(kinds); ; size = 1 + l.random.IntN(3) {
		var burst []order
		l.rank++
		for range size {
			burst, kinds = append(burst, kinds[0]()), append(kinds[1:], kinds[0])
		}
		if l.carry(burst...); !rest(l.loaded, around(l.random, pause)) {
			return
		}
	}
}

// carry submits orders one after another, then waits for the end of each.
func (l *lane) carry(orders ...order) {
	for i := range orders {
		l.submit(&orders[i])
	}
	ended := make(chan check.Job)
	for _, o := range orders {
		go func() { ended <- l.follow(o.Job) }()
	}
	for range orders {
		job := <-ended
		l.note(func(e *check.Evidence) { e.Jobs = append(e.Jobs, job) })
	}
	for _, o := range orders {
		if o.sequel != nil {
			l.carry(*o.sequel)
		}
	}
}

// submit runs an order's command under one key until it succeeds, as the manual says to.
func (l *lane) submit(o *order) {
	for o.SentAt = cmp.Or(o.SentAt, time.Now()); ; {
		command := l.Command(l.CLI, o.args...)
		var complaint strings.Builder
		command.Stdin, command.Stderr = strings.NewReader(o.input), &complaint
		id, err := command.Output()
		if err == nil {
			o.ID = strings.TrimSpace(string(id))
			return
		}
		if o.Outcome = "refused: " + complaint.String(); !rest(l.alive, 4*retryPause) {
			return
		}
	}
}
