// Package sim is a seeded simulation of the watcher's decisions. Its tests run
// the real rules against a model of an agent, its terminal and the daemon, and
// hold them to what rouse promises. It has no code outside those tests.
package sim
