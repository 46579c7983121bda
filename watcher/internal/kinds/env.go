package kinds

import "rouse/daemon/proc"

// Env is the environment that an agent runs in.
type Env = proc.Env
