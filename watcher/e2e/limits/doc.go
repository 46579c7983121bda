// Package limits holds rouse to each limit that its manual states: at the limit
// it works, one past it is refused with the cause, and nothing is lost. Every
// program runs under a cap on memory and CPU time, so input that would only be
// refused after a runaway fails too. `make limits` adds the slow tests.
package limits
