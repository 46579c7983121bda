package liveness

import (
	"testing"

	"rouse/daemon/api"
)

func TestChildFollowsItsTaskItsParentAndTheDaemonsWord(t *testing.T) {
	wanted, checking := &api.Order{Child: &api.Child{}}, &api.Order{Child: &api.Child{Held: true}}
	for name, c := range map[string]struct {
		order                *api.Order
		down, parent, result Reason
		ran, held            bool
	}{
		"wanted":                       {order: wanted},
		"its sandbox is being checked": {order: checking, ran: true, held: true},
		"its task has ended":           {order: &api.Order{}, down: TakenDown, result: TaskEnded, held: true},
		"no daemon, after a reboot":    {held: true},
		"no daemon, in the same boot":  {ran: true},
		"its parent stops":             {order: wanted, parent: PersonQuit, result: ParentDown},
		"its parent is back":           {order: wanted, down: ParentDown},
		"the user stopped it":          {order: wanted, down: TakenDown, result: TakenDown},
	} {
		t.Run(name, func(t *testing.T) {
			a := Agent{State: State{Down: c.down}}
			same(t, "held", a.AsChild(c.order, c.parent, c.ran), c.held)
			same(t, "down", a.Down, c.result)
		})
	}
}
