package soak

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"rouse/watcher/e2e/soak/check"
)

func TestCheckerCatchesFaultsPlantedInALiveRun(t *testing.T) {
	t.Parallel()
	r := Begin(t, Settings{Seed: *seed, StandIns: 2, Pause: 2 * time.Second})
	r.Measure()
	agent := r.Agents[1]
	l := r.newLane(agent, "planted")

	twice := l.message()
	l.carry(twice)
	agent.Ask(twice.Prompt)

	early, late := l.message(), l.message()
	l.carry(late, early)

	// The driver notes one message, and rouse is given another.
	swapped := l.message()
	swapped.input = "[[say " + swapped.Answer() + "]]"
	l.carry(swapped)

	step := r.newLane(agent, "step")
	slot := step.commandSlot()
	step.carry(slot)
	r.Output(r.Start(r.Command(r.Path(markProgram), slot.Effects[0].Mark))())

	r.Await("a recurring schedule has run", func() bool { return len(r.executions()) > 0 })
	again := r.executions()[0]
	r.Output(r.Start(r.Command("/bin/sh", "-c", `printf %s "$1" >>"$2"`, "sh", fmt.Sprintln(again.Token, again.Task, time.Now().UnixNano()), r.Path(executionsFile)))())

	killed := agent.Kill()
	stray := r.NewPane("sleep", "3600").PID()

	r.linger = time.Second
	breaches := check.Run(r.Drain()).Breaches
	for _, want := range []check.Breach{
		{Kind: check.Doubled, What: "the prompt of message " + twice.Token},
		{Kind: check.Disordered, What: "got message " + early.Token},
		{Kind: check.Lost, What: "message " + swapped.Token},
		{Kind: check.Doubled, What: slot.Effects[0].Mark},
		{Kind: check.Doubled, What: "task " + again.Task},
		{Kind: check.Killed, What: fmt.Sprintf("process %d of %s", killed, agent.Name)},
		{Kind: check.Leaked, What: fmt.Sprintf("process %d,", stray)},
	} {
		if !slices.ContainsFunc(breaches, func(b check.Breach) bool { return b.Kind == want.Kind && strings.Contains(b.What, want.What) }) {
			t.Errorf("the checker missed %q; it found %q", want, breaches)
		}
	}
}
